#include "runtime/ops/statistics.h"

#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/sort.h"

namespace tsh::interp {
namespace {

using enum OpKind;
constexpr Forms kStatisticForms = kBoth | kOut;

template <Tensor (*Reduce)(const Tensor&, ReducedDims, double, bool, Destination)>
void declare_var_or_std(OpTable& table, std::string_view name, std::string_view summary,
                        std::string_view example) {
  table
      .add([](const Tensor& x, ReducedDims dims, std::optional<double> correction, bool keepdim,
              Destination into) { return Reduce(x, dims, correction.value_or(1), keepdim, into); },
           {name, "input, dim=None, *, correction=1, keepdim=False", kComputes, kStatisticForms,
            summary, example})
      .overload([](const Tensor& x, ReducedDims dims, bool unbiased, bool keepdim,
                   Destination into) { return Reduce(x, dims, unbiased ? 1 : 0, keepdim, into); },
                "input, dim, unbiased, keepdim=False")
      .overload(
          [](const Tensor& x, bool unbiased, Destination into) {
            if (into.is_out())
              throw TypeError("with out=, give dim before unbiased, or pass correction=");
            return Reduce(x, {}, unbiased ? 1 : 0, false, into);
          },
          "input, unbiased");
}

Tensor named_norm(const Tensor& x, std::string_view name, const Value& dim, bool keepdim,
                  std::optional<Dtype> dtype, Destination into) {
  if (!Parameter<ReducedDims>::accepts(dim) || (is_tensor(dim) && as_tensor(dim).rank() == 0))
    throw TypeError("with a named norm, dim must be an int or a tuple of ints, not {}",
                    type_name(dim));
  const auto dims = Parameter<ReducedDims>::from({&dim, 1});
  if (name == "nuc") {
    throw MissingFeature<>("tensorsh leaves out the nuclear norm, which needs singular values");
  }
  if (name != "fro") throw RuntimeError(R"(p must be a number or "fro", not "{}")", name);
  if (dims && dims->size() > 2) {
    throw RuntimeError(R"(p="fro" takes at most two dimensions, not {}; p=2 takes any)",
                       tuple_text(*dims));
  }
  return norm(x, 2, dims, keepdim, dtype, into);
}

void declare_sorting(OpTable& table) {
  table.start_family("Sort");
  table
      .add([](const Tensor& x, int64_t dim, bool descending,
              DestinationPair into) { return tsh::sort(x, dim, descending, {}, into); },
           {"sort", "input, dim=-1, descending=False", kComputes, kStatisticForms,
            "The values in order, and their indices. NaN is greatest. With stable=True, ties keep "
            "their order.",
            "tensor([3, 1, 2]).sort()"})
      .overload(
          [](const Tensor& x, std::optional<bool> stable, int64_t dim, bool descending,
             DestinationPair into) {
            return tsh::sort(x, dim, descending, stable.value_or(false), into);
          },
          "input, *, stable, dim=-1, descending=False");
  table
      .add([](const Tensor& x, int64_t dim, bool descending,
              Destination into) { return argsort(x, dim, descending, false, into); },
           {"argsort", "input, dim=-1, descending=False", kComputes, kStatisticForms,
            "The indices that sort gives.", "tensor([3, 1, 2]).argsort()"})
      .overload([](const Tensor& x, bool stable, int64_t dim, bool descending,
                   Destination into) { return argsort(x, dim, descending, stable, into); },
                "input, *, stable, dim=-1, descending=False");
  table.add(
      [](const Tensor& x, Destination into) { return tsh::sort(x, 0, false, {}, {into}).values; },
      {"msort", "input", kComputes, kStatisticForms, "The values in order along dim 0.",
       "tensor([[3, 1], [2, 4]]).msort()"});
  table.add(topk, {"topk", "input, k: SymInt, dim=-1, largest=True, sorted=True", kComputes,
                   kStatisticForms, "The k greatest values in order, and their indices.",
                   "tensor([3, 1, 2]).topk(2)"});
}

}  // namespace

void declare_statistics_ops(OpTable& table) {
  table.start_family("Statistics");
  declare_var_or_std<variance>(table, "var",
                               "The sum of squared deviations, over the count less correction.",
                               "arange(4.0).var()");
  declare_var_or_std<standard_deviation>(table, "std", "The square root of var.",
                                         "arange(4.0).std(correction=0)");
  table
      .add([](const Tensor& x, std::optional<double> p, ReducedDims dims, bool keepdim,
              std::optional<Dtype> dtype,
              Destination into) { return norm(x, p.value_or(2), dims, keepdim, dtype, into); },
           {"norm", "input, p=2, dim=None, keepdim=False, dtype=None", kComputes, kStatisticForms,
            R"(The p-norm of the elements, taken as a vector. "fro" stands for 2.)",
            "tensor([3.0, -4.0]).norm()"})
      .overload(named_norm, "input, p, dim=None, keepdim=False, dtype=None");
  table.add(tsh::trace, {"trace", "input", kComputes, kBoth, "The sum of a matrix's diagonal.",
                         "eye(3).trace()"});
  table.add(cumsum, {"cumsum", "input, dim, *, dtype=None", kComputes, kStatisticForms | kInPlace,
                     "Running sums. Integers and bools give int64.", "arange(5).cumsum(0)"});
  table.add(softmax, {"softmax", "input, dim, dtype=None", kComputes, kStatisticForms,
                      "exp(input), scaled to add up to 1 along dim.", "arange(3.0).softmax(0)"});
  table.add(log_softmax,
            {"log_softmax", "input, dim, dtype=None", kComputes, kStatisticForms,
             "The logarithm of softmax, without its underflow.", "arange(3.0).log_softmax(0)"});
  declare_sorting(table);
}

}  // namespace tsh::interp
