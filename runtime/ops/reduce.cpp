#include "runtime/ops/reduce.h"

#include <limits>

#include "kernels/common/backend.h"
#include "kernels/common/reduction.h"
#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sparse_ops.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

using kernels::Reduction;

constexpr WritePolicy kExtremeWrite = {.refuses = Refuses::kNothing,
                                       .may_be_output = MayBeOutput::kFirst,
                                       .allows_expanded = true,
                                       .uses_every_element = true};

constexpr OpInfo kSum = for_complex({"sum", "SumBackward0", kReducingWrite});
constexpr OpInfo kMean = for_complex({"mean", "MeanBackward0", kReducingWrite});
constexpr OpInfo kProd = {"prod", "ProdBackward0", kReducingWrite};
constexpr OpInfo kAmax = {"amax", "AmaxBackward0", kReducingWrite};
constexpr OpInfo kAmin = {"amin", "AminBackward0", kReducingWrite};
constexpr OpInfo kMax = {"max", "MaxBackward0", kExtremeWrite};
constexpr OpInfo kMin = {"min", "MinBackward0", kExtremeWrite};
constexpr OpInfo kArgMax = {"argmax", "", kReducingWrite, Gradient::kNone};
constexpr OpInfo kArgMin = {"argmin", "", kReducingWrite, Gradient::kNone};
constexpr OpInfo kAny = {"any", "", kReducingWrite, Gradient::kNone, {}, IfSparse::kLeftOut};
constexpr OpInfo kAll = {"all", "", kReducingWrite, Gradient::kNone};

bool means_all(ReducedDims dims) { return !dims || dims->empty(); }

DimSet dim_set(const Tensor& input, ReducedDims dims) {
  return means_all(dims) ? DimSet().set() : wrap_dims(*dims, input.rank());
}

ReducedDims as_list(const std::optional<int64_t>& dim) {
  return dim ? ReducedDims(IntSpan(&*dim, 1)) : std::nullopt;
}

Tensor reduce(Reduction reduction, const Tensor& input, const DimSet& dims, bool keepdim,
              Dtype dtype, const Destination& into = {},
              const WritePolicy& policy = kReducingWrite) {
  DimVector with_ones = input.sizes();
  DimVector without;
  for (int d = 0; d < input.rank(); ++d) {
    if (dims[d])
      with_ones[d] = 1;
    else
      without.push_back(input.size(d));
  }
  const std::array inputs = {&input};
  return produce(into, {contiguous_layout(keepdim ? with_ones : without), dtype, input.device()},
                 {policy, inputs}, [&](const WriteGate& gate) {
                   gate.backend().reduce(reduction,
                                         part_of(gate.output(), contiguous_layout(with_ones)),
                                         gate.input(0));
                 });
}

// A reduction's result, or its gradient, with size 1 again along the reduced dimensions.
Tensor unreduced(const Tensor& reduced, IntSpan input_sizes, const DimSet& dims) {
  DimVector sizes = input_sizes;
  for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = dims[d] ? 1 : sizes[d];
  return reshape(reduced, sizes);
}

Tensor count_along(const Tensor& mask, const DimSet& dims) {
  return reduce(Reduction::kSum, mask, dims, true, Dtype::kInt64);
}

// The product of the other elements, found without dividing by a zero, an infinity or a NaN.
Tensor product_of_others(const Tensor& input, const DimSet& dims) {
  using Limits = std::numeric_limits<double>;
  const std::array<std::pair<Tensor, double>, 3> specials = {
      {{eq(input, 0), 0.0},
       {isinf(input), Limits::infinity()},
       {unary<kernels::IsNan>(input), Limits::quiet_NaN()}}};
  Tensor plain = input;
  for (const auto& [mask, value] : specials) plain = where(mask, where(lt(input, 0), -1, 1), plain);
  Tensor others = reduce(Reduction::kProduct, plain, dims, true, input.dtype()) / plain;
  for (const auto& [mask, value] : specials)
    others = where(eq(count_along(mask, dims), mask), others, others * value);
  return others;
}

// PyTorch has a formula for no zeros, and another for some.
Tensor product_gradient(const Backward& b, const DimSet& dims) {
  const Tensor grad = unreduced(b.grad, b.sizes, dims);
  const Tensor factors = as_dtype(b[0], grad.dtype());
  const int64_t zero_count =
      factors.device() == Device::kMeta ? 0 : item(sum(eq(factors, 0), {}, false)).to_int();
  if (zero_count == 0) return grad * (unreduced(b[1], b.sizes, dims) / factors);
  // In a product of all the elements, two zeros make every gradient 0.
  if (zero_count > 1 && dims.all())
    return zeros(layout_like(factors.layout()), TensorOptions().like(grad));
  return same(grad.sizes(), b.sizes) ? grad : grad * product_of_others(factors, dims);
}

void derive_accumulation(OpScope& op, Reduction reduction, const Tensor& input,
                         const DimSet& dims) {
  if (reduction == Reduction::kProduct && input.rank() == 0)
    return op.derive(0, {only_checked(input), only_checked(kResult)}, pass_through);
  if (reduction == Reduction::kProduct) {
    return op.derive(0, {input, kResult},
                     [=](const Backward& b) { return product_gradient(b, dims); });
  }
  op.derive(0, {}, [=](const Backward& b) {
    const Tensor spread = expand(dims.all() ? b.grad : unreduced(b.grad, b.sizes, dims), b.sizes);
    return reduction == Reduction::kMean && spread.numel() > 0
               ? spread / (spread.numel() / b.grad.numel())
               : spread;
  });
}

// Sums and products, whose input is first converted to the dtype of the result.
Tensor accumulate(const OpInfo& info, Reduction reduction, const Tensor& input, ReducedDims dims,
                  bool keepdim, std::optional<Dtype> wanted, const Destination& into) {
  OpScope op(info, {&input}, into);
  const Dtype natural = is_inexact(input.dtype()) ? input.dtype() : Dtype::kInt64;
  const Dtype dtype = wanted.value_or(into.is_fresh() ? natural : into.tensor().dtype());
  const DimSet reduced = dim_set(input, dims);
  if (dtype == Dtype::kBool) {
    return op.finish(reduce(reduction == Reduction::kSum ? Reduction::kAny : Reduction::kAll, input,
                            reduced, keepdim, dtype, into));
  }
  if (is_storage_only(dtype) || (is_complex(dtype) && reduction == Reduction::kProduct))
    refuse_extended(dtype);
  derive_accumulation(op, reduction, input, reduced);
  return op.finish(reduce(reduction, dtype == natural ? input : as_dtype(input, dtype), reduced,
                          keepdim, dtype, into));
}

// max, min and their kin have no identity element, so they refuse to reduce no elements.
DimSet nonempty_dims(const Tensor& input, ReducedDims dims, const ErrorClass& for_all) {
  if (means_all(dims) && input.numel() == 0) {
    throw Error(
        for_all,
        fmt::format(
            "{} of a tensor with no elements (sizes {}) is undefined\nhelp: check numel() first",
            context.operation.name, tuple_text(input.sizes())));
  }
  const DimSet set = dim_set(input, dims);
  for (int d = 0; d < input.rank(); ++d) {
    if (!set[d] || input.size(d) > 0) continue;
    throw IndexError("{} along dim {} is undefined, as that dim of sizes {} is empty",
                     context.operation.name, d, tuple_text(input.sizes()));
  }
  return set;
}

// Equal extremes share the gradient. Unless `nans_share` it too, a NaN makes it all NaN.
Tensor extreme(const OpInfo& info, Reduction reduction, const Tensor& input, ReducedDims dims,
               bool keepdim, const Destination& into, bool nans_share = false) {
  OpScope op(info, {&input}, into);
  const DimSet reduced = nonempty_dims(input, dims, kRuntimeError);
  op.derive(0, {input, kResult}, [=](const Backward& b) {
    Tensor chosen = eq(b[0], unreduced(b[1], b.sizes, reduced));
    if (nans_share) chosen = either(chosen, unary<kernels::IsNan>(b[0]));
    return unreduced(b.grad, b.sizes, reduced) / count_along(chosen, reduced) * chosen;
  });
  return op.finish(reduce(reduction, input, reduced, keepdim, input.dtype(), into, info.write));
}

Tensor position(const OpInfo& info, Reduction reduction, const Tensor& input,
                std::optional<int64_t> dim, bool keepdim, const Destination& into) {
  OpScope op(info, {&input}, into);
  if (input.dtype() == Dtype::kBool)
    refuse_dtype(Dtype::kBool, "convert with .int()", kRuntimeError);
  const DimSet reduced = nonempty_dims(input, as_list(dim), kIndexError);
  return op.finish(reduce(reduction, input, reduced, keepdim, Dtype::kInt64, into));
}

// The element at each index takes all the gradient.
ValuesAndIndices extremes_along(const OpInfo& info, Reduction by_value, Reduction by_position,
                                const Tensor& input, int64_t dim, bool keepdim,
                                const DestinationPair& into) {
  OpScope op(info, {&input}, into.values);
  const DimSet reduced = nonempty_dims(input, IntSpan(&dim, 1), kIndexError);
  const Tensor indices = reduce(by_position, input, reduced, keepdim, Dtype::kInt64);
  op.derive(0, {indices}, [=](const Backward& b) {
    return scatter(zero_gradient(b), dim, unreduced(b[0], b.sizes, reduced),
                   unreduced(b.grad, b.sizes, reduced));
  });
  return store_pair(op, reduce(by_value, input, reduced, keepdim, input.dtype()), indices,
                    into.indices);
}

// The result is bool or uint8. For a uint8 out=, PyTorch converts several elements to that first.
Tensor test_all_or_any(const OpInfo& info, Reduction reduction, const Tensor& input,
                       ReducedDims dims, bool keepdim, const Destination& into) {
  OpScope op(info, {&input}, into);
  const bool in_bytes = (into.is_fresh() ? input : into.tensor()).dtype() == Dtype::kUInt8;
  const Dtype dtype = in_bytes ? Dtype::kUInt8 : Dtype::kBool;
  const DimSet reduced = dims ? wrap_dims(*dims, input.rank()) : DimSet().set();
  const Tensor result =
      reduce(reduction, in_bytes && input.numel() > 1 ? as_dtype(input, dtype) : input, reduced,
             keepdim, Dtype::kBool);
  return op.store(as_dtype(result, dtype));
}

bool all_true(const Tensor& mask) { return !item(all(mask, {}, false)).equals(0); }

}  // namespace

Tensor sum(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
           Destination into) {
  if (input.is_sparse()) return sparse::sum_as_method(input, dims, keepdim, dtype, into);
  return accumulate(dims ? kSum.with_backward("SumBackward1") : kSum, Reduction::kSum, input, dims,
                    keepdim, dtype, into);
}

Tensor mean(const Tensor& input, ReducedDims dims, bool keepdim, std::optional<Dtype> dtype,
            Destination into) {
  if (const Dtype given = dtype.value_or(input.dtype()); !is_inexact(given)) {
    throw RuntimeError(
        "mean needs floats, but got {}\nhelp: use x.float().mean() or dtype=torch.float32",
        name_of(given));
  }
  // An out= tensor gives its dtype only if that is a float.
  if (into.is_out() && !is_inexact(into.tensor().dtype())) dtype = dtype.value_or(input.dtype());
  return accumulate(dims ? kMean.with_backward("MeanBackward1") : kMean, Reduction::kMean, input,
                    dims, keepdim, dtype, into);
}

Tensor prod(const Tensor& input, std::optional<int64_t> dim, bool keepdim,
            std::optional<Dtype> dtype, Destination into) {
  return accumulate(dim ? kProd.with_backward("ProdBackward1") : kProd, Reduction::kProduct, input,
                    as_list(dim), keepdim, dtype, into);
}

Tensor amax(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return extreme(kAmax, Reduction::kMax, input, dims, keepdim, into);
}

Tensor amin(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return extreme(kAmin, Reduction::kMin, input, dims, keepdim, into);
}

Tensor argmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim, Destination into) {
  return position(kArgMax, Reduction::kArgMax, input, dim, keepdim, into);
}

Tensor argmin(const Tensor& input, std::optional<int64_t> dim, bool keepdim, Destination into) {
  return position(kArgMin, Reduction::kArgMin, input, dim, keepdim, into);
}

Tensor any(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return test_all_or_any(kAny, Reduction::kAny, input, dims, keepdim, into);
}

Tensor all(const Tensor& input, ReducedDims dims, bool keepdim, Destination into) {
  return test_all_or_any(kAll, Reduction::kAll, input, dims, keepdim, into);
}

Tensor count_nonzero(const Tensor& input, ReducedDims dims) {
  return sum(as_dtype(input, Dtype::kBool), dims, false);
}

Tensor greatest(const Tensor& input, Destination into) {
  return extreme(kMax.with_backward("MaxBackward1"), Reduction::kMax, input, {}, false, into, true);
}

Tensor least(const Tensor& input, Destination into) {
  return extreme(kMin.with_backward("MinBackward1"), Reduction::kMin, input, {}, false, into, true);
}

ValuesAndIndices max_along(const Tensor& input, int64_t dim, bool keepdim, DestinationPair into) {
  return extremes_along(kMax, Reduction::kMax, Reduction::kArgMax, input, dim, keepdim, into);
}

ValuesAndIndices min_along(const Tensor& input, int64_t dim, bool keepdim, DestinationPair into) {
  return extremes_along(kMin, Reduction::kMin, Reduction::kArgMin, input, dim, keepdim, into);
}

bool equal(const Tensor& input, const Tensor& other) {
  if (is_storage_only(input.dtype()) && input.dtype() == other.dtype()) {
    const Dtype exact = is_floating(input.dtype()) ? Dtype::kFloat32 : Dtype::kInt64;
    return equal(as_dtype(input, exact), as_dtype(other, exact));
  }
  return same(input.sizes(), other.sizes()) && all_true(binary<kernels::Equal>(input, other));
}

bool allclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return all_true(isclose(input, other, rtol, atol, equal_nan));
}

}  // namespace tsh
