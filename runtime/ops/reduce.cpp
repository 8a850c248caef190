#include "runtime/ops/reduce.h"

#include "kernels/cpu/cpu.h"
#include "runtime/core/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"

namespace tsh {
namespace {

using kernels::cpu::Reduction;

bool means_all(ReducedDims dims) { return !dims || dims->empty(); }

DimSet dim_set(const Tensor& input, ReducedDims dims) {
  return means_all(dims) ? DimSet().set() : wrap_dims(*dims, input.rank());
}

ReducedDims as_list(const std::optional<int64_t>& dim) {
  return dim ? ReducedDims(IntSpan(&*dim, 1)) : std::nullopt;
}

Tensor reduce(Reduction reduction, const Tensor& input, const DimSet& dims, bool keepdim,
              Dtype dtype, const Destination& into = {}) {
  DimVector with_ones = input.sizes();
  DimVector without;
  for (int d = 0; d < input.rank(); ++d) {
    if (dims[d])
      with_ones[d] = 1;
    else
      without.push_back(input.size(d));
  }
  const std::array inputs = {&input};
  const Write write = {.effect = Effect::kMixing,
                       .inputs = inputs,
                       .refuses = Refuses::kNothing,
                       .allows_expanded = true,
                       .on_host = true};
  return produce(into, {contiguous_layout(keepdim ? with_ones : without), dtype, input.device()},
                 write, [&](const WriteGate& gate) {
                   kernels::cpu::reduce(reduction,
                                        part_of(gate.output(), contiguous_layout(with_ones)),
                                        gate.input(0));
                 });
}

// Sums and products, whose input is first converted to the dtype of the result.
Tensor accumulate(Reduction reduction, const Tensor& input, ReducedDims dims, bool keepdim,
                  std::optional<Dtype> wanted, const Destination& into) {
  const Dtype natural = is_floating(input.dtype()) ? input.dtype() : Dtype::kInt64;
  const Dtype dtype = wanted.value_or(into.is_fresh() ? natural : into.tensor().dtype());
  require_out_dtype(into, dtype);
  const DimSet reduced = dim_set(input, dims);
  if (dtype == Dtype::kBool) {
    return reduce(reduction == Reduction::kSum ? Reduction::kAny : Reduction::kAll, input, reduced,
                  keepdim, dtype, into);
  }
  if (dtype == natural) return reduce(reduction, input, reduced, keepdim, dtype, into);
  return reduce(reduction, as_dtype(input, dtype), reduced, keepdim, dtype, into);
}

// The extremes have no identity to give for nothing.
DimSet nonempty_dims(const Tensor& input, ReducedDims dims, const ErrorClass& for_all) {
  if (means_all(dims) && input.numel() == 0) {
    throw Error(
        for_all,
        fmt::format("{} of a tensor with no elements (sizes {}) is undefined\ncheck numel() first",
                    current_operation.name, tuple_text(input.sizes())));
  }
  const DimSet set = dim_set(input, dims);
  for (int d = 0; d < input.rank(); ++d) {
    if (!set[d] || input.size(d) > 0) continue;
    throw IndexError("{} along dim {} is undefined, as that dim of sizes {} is empty",
                     current_operation.name, d, tuple_text(input.sizes()));
  }
  return set;
}

Tensor extreme(Reduction reduction, const Tensor& input, ReducedDims dims, bool keepdim,
               const Destination& into) {
  require_out_dtype(into, input.dtype());
  return reduce(reduction, input, nonempty_dims(input, dims, kRuntimeError), keepdim, input.dtype(),
                into);
}

Tensor position(Reduction reduction, const Tensor& input, std::optional<int64_t> dim,
                bool keepdim) {
  return reduce(reduction, input, nonempty_dims(input, as_list(dim), kIndexError), keepdim,
                Dtype::kInt64);
}

const Tensor& not_bool(const Tensor& input) {
  if (input.dtype() != Dtype::kBool) return input;
  throw RuntimeError("{} is not defined for bool; convert with .int()", current_operation.name);
}

Tensor test(Reduction reduction, const Tensor& input, ReducedDims dims, bool keepdim) {
  const DimSet reduced = dims ? wrap_dims(*dims, input.rank()) : DimSet().set();
  const Tensor result = reduce(reduction, input, reduced, keepdim, Dtype::kBool);
  return as_dtype(result, input.dtype() == Dtype::kUInt8 ? Dtype::kUInt8 : Dtype::kBool);
}

bool all_true(const Tensor& mask) { return !item(all(mask, {}, false)).equals(0); }

}  // namespace

Tensor sum(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
           Destination into) {
  return accumulate(Reduction::kSum, input, dims, keepdim, dtype, into);
}

Tensor mean(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
            Destination into) {
  if (const Dtype given = dtype.value_or(input.dtype()); !is_floating(given)) {
    throw RuntimeError("mean needs floats, but got {}; use x.float().mean() or dtype=torch.float32",
                       name_of(given));
  }
  if (!into.is_fresh() && !is_floating(into.tensor().dtype()))
    require_out_dtype(into, input.dtype());
  return accumulate(Reduction::kMean, input, dims, keepdim, dtype, into);
}

Tensor prod(const Tensor& input, std::optional<int64_t> dim, bool keepdim,
            std::optional<Dtype> dtype, Destination into) {
  return accumulate(Reduction::kProduct, input, as_list(dim), keepdim, dtype, into);
}

Tensor amax(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return extreme(Reduction::kMax, input, dims, keepdim, into);
}

Tensor amin(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return extreme(Reduction::kMin, input, dims, keepdim, into);
}

Tensor argmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  return position(Reduction::kArgMax, not_bool(input), dim, keepdim);
}

Tensor argmin(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  return position(Reduction::kArgMin, not_bool(input), dim, keepdim);
}

Tensor any(const Tensor& input, ReducedDims dims, bool keepdim) {
  return test(Reduction::kAny, input, dims, keepdim);
}

Tensor all(const Tensor& input, ReducedDims dims, bool keepdim) {
  return test(Reduction::kAll, input, dims, keepdim);
}

Tensor count_nonzero(const Tensor& input, ReducedDims dims) {
  return sum(as_dtype(input, Dtype::kBool), dims, false);
}

Extremes max_along(const Tensor& input, int64_t dim, bool keepdim) {
  return {amax(input, IntSpan(&dim, 1), keepdim),
          position(Reduction::kArgMax, input, dim, keepdim)};
}

Extremes min_along(const Tensor& input, int64_t dim, bool keepdim) {
  return {amin(input, IntSpan(&dim, 1), keepdim),
          position(Reduction::kArgMin, input, dim, keepdim)};
}

bool equal(const Tensor& input, const Tensor& other) {
  return same(input.sizes(), other.sizes()) && all_true(binary<kernels::Equal>(input, other));
}

bool allclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return all_true(isclose(input, other, rtol, atol, equal_nan));
}

}  // namespace tsh
