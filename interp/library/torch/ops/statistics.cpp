#include "runtime/ops/statistics.h"

#include "interp/library/torch/op_table.h"
#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/covariance.h"
#include "runtime/ops/differences.h"
#include "runtime/ops/doubling_scan.h"
#include "runtime/ops/order_statistics.h"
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

template <std::vector<Tensor> (*Reduce)(const Tensor&, ReducedDims, double, bool)>
void declare_with_mean(OpTable& table, std::string_view name, std::string_view summary,
                       std::string_view example) {
  table
      .add([](const Tensor& x, ReducedDims dims, std::optional<double> correction,
              bool keepdim) { return Reduce(x, dims, correction.value_or(1), keepdim); },
           {name, "input, dim=None, *, correction=1, keepdim=False", kComputes, kFunction, summary,
            example})
      .overload([](const Tensor& x, ReducedDims dims, bool unbiased,
                   bool keepdim) { return Reduce(x, dims, unbiased ? 1 : 0, keepdim); },
                "input, dim, unbiased, keepdim=False")
      .overload(
          [](const Tensor& x, bool unbiased) { return Reduce(x, {}, unbiased ? 1 : 0, false); },
          "input, unbiased");
}

template <Nans Rule>
void declare_median(OpTable& table, std::string_view name, std::string_view summary,
                    std::string_view example) {
  table
      .add([](const Tensor& x) { return median(x, Rule); },
           {name, "input", kComputes, kStatisticForms, summary, example})
      .overload([](const Tensor& x, int64_t dim, bool keepdim,
                   DestinationPair into) { return median_along(x, Rule, dim, keepdim, into); },
                "input, dim, keepdim=False");
}

template <Tensor (*Integrate)(const Tensor&, const Operand&, int64_t)>
void declare_integral(OpTable& table, std::string_view names, std::string_view summary,
                      std::string_view example) {
  table
      .add([](const Tensor& y, const Tensor& x, int64_t dim) { return Integrate(y, x, dim); },
           {names, "y, x, *, dim=-1", kComputes, kFunction, summary, example})
      .overload([](const Tensor& y, Scalar dx, int64_t dim) { return Integrate(y, dx, dim); },
                "y, *, dx=1, dim=-1");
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
  table.add(kthvalue, {"kthvalue", "input, k: SymInt, dim=-1, keepdim=False", kComputes,
                       kStatisticForms, "The k-th least value, counting from 1, and its index.",
                       "tensor([3, 1, 2]).kthvalue(2)"});
  declare_median<Nans::kWin>(
      table, "median",
      "The middle value, or the lower of two; with dim, the values and indices along it. NaN wins.",
      "tensor([4, 1, 3, 2]).median()");
  declare_median<Nans::kAreSkipped>(table, "nanmedian", "The median of what is not NaN.",
                                    "tensor([1, nan, 3, 2]).nanmedian()");
}

}  // namespace

void declare_statistics_ops(OpTable& table) {
  table.start_family("Statistics");
  declare_var_or_std<variance>(table, "var",
                               "The sum of squared deviations, over the count less correction.",
                               "arange(4.0).var()");
  declare_var_or_std<standard_deviation>(table, "std", "The square root of var.",
                                         "arange(4.0).std(correction=0)");
  declare_with_mean<var_mean>(table, "var_mean", "var and mean together.", "var_mean(arange(4.0))");
  declare_with_mean<std_mean>(table, "std_mean", "std and mean together.", "std_mean(arange(4.0))");
  table
      .add([](const Tensor& x, std::optional<double> p, ReducedDims dims, bool keepdim,
              std::optional<Dtype> dtype,
              Destination into) { return norm(x, p.value_or(2), dims, keepdim, dtype, into); },
           {"norm", "input, p=2, dim=None, keepdim=False, dtype=None", kComputes, kStatisticForms,
            R"(The p-norm of the elements, taken as a vector. "fro" stands for 2.)",
            "tensor([3.0, -4.0]).norm()"})
      .overload(named_norm, "input, p, dim=None, keepdim=False, dtype=None");
  table.add(cov, {"cov", "input, *, correction=1, fweights=None, aweights=None", kComputes, kBoth,
                  "The covariance of each two rows.", "cov(tensor([[0, 1, 2], [4, 2, 0]]))"});
  table.add(corrcoef, {"corrcoef", "input", kComputes, kBoth, "The correlation of each two rows.",
                       "corrcoef(tensor([[0, 1, 2], [4, 2, 0]]))"});
  table.add(renorm, {"renorm", "input, p, dim, maxnorm", kComputes, kStatisticForms | kInPlace,
                     "Scales down each slice along dim whose p-norm is above maxnorm.",
                     "arange(4.0).view(2, 2).renorm(1, 0, 2)"});
  table.add(dist, {"dist", "input, other, p=2", kComputes, kBoth, "The p-norm of input - other.",
                   "dist(tensor([3.0, 0.0]), tensor([0.0, 4.0]))"});
  table.add(tsh::trace, {"trace", "input", kComputes, kBoth, "The sum of a matrix's diagonal.",
                         "eye(3).trace()"});
  table.add(cumsum, {"cumsum", "input, dim, *, dtype=None", kComputes, kStatisticForms | kInPlace,
                     "Running sums. Integers and bools give int64.", "arange(5).cumsum(0)"});
  table.add(cumprod,
            {"cumprod", "input, dim, *, dtype=None", kComputes, kStatisticForms | kInPlace,
             "Running products. Integers and bools give int64.", "arange(1, 5).cumprod(0)"});
  table.add(cummax, {"cummax", "input, dim", kComputes, kStatisticForms,
                     "The greatest values so far, and their latest indices.",
                     "tensor([1, 3, 2, 3]).cummax(0)"});
  table.add(cummin, {"cummin", "input, dim", kComputes, kStatisticForms,
                     "The least values so far, and their latest indices.",
                     "tensor([3, 1, 2, 1]).cummin(0)"});
  table.add(logcumsumexp,
            {"logcumsumexp", "input, dim", kComputes, kStatisticForms,
             "log(cumsum(exp(input))), without its overflow.", "zeros(3).logcumsumexp(0)"});
  table.add(diff,
            {"diff", "input, n=1, dim=-1, prepend=None, append=None", kComputes, kStatisticForms,
             "Each element less the one before it, n times over.", "tensor([1, 4, 9]).diff()"});
  declare_integral<trapezoid>(
      table, "trapezoid trapz",
      "The area under the points (x, y), or under values that are dx apart.",
      "trapezoid(arange(3), dx=2)");
  declare_integral<cumulative_trapezoid>(
      table, "cumulative_trapezoid",
      "The area that trapezoid gives, up to each point after the first.",
      "cumulative_trapezoid(arange(3))");
  table.add(softmax, {"softmax", "input, dim, dtype=None", kComputes, kStatisticForms,
                      "exp(input), scaled to add up to 1 along dim.", "arange(3.0).softmax(0)"});
  table.add(log_softmax,
            {"log_softmax", "input, dim, dtype=None", kComputes, kStatisticForms,
             "The logarithm of softmax, without its underflow.", "arange(3.0).log_softmax(0)"});
  declare_sorting(table);
}

}  // namespace tsh::interp
