#include "interp/library/torch/op_table.h"
#include "interp/library/torch/tuples.h"
#include "runtime/ops/order_statistics.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/special_sums.h"

namespace tsh::interp {
namespace {

using OutDtype = std::optional<Dtype>;

constexpr std::string_view kAlong = "input, dim=None, keepdim=False";

// dim=None is passed on as an empty list, so that the node is PyTorch's for this overload, such as
// SumBackward1.
template <auto Reduce>
Tensor along_dims(const Tensor& x, ReducedDims dims, bool keepdim, OutDtype dtype,
                  Destination into) {
  return Reduce(x, dims.value_or(IntSpan()), keepdim, dtype, into);
}

Tensor prod_along(const Tensor& x, int64_t dim, bool keepdim, OutDtype dtype, Destination into) {
  return prod(x, dim, keepdim, dtype, into);
}

template <auto Reduce, auto Along = along_dims<Reduce>>
void declare_total(OpTable& table, std::string_view name, std::string_view summary,
                   std::string_view example) {
  table
      .add([](const Tensor& x, OutDtype dtype,
              Destination into) { return Reduce(x, {}, false, dtype, into); },
           {name, "input, *, dtype=None", OpKind::kComputes, kBoth | kOut, summary, example})
      .overload(Along, "input, dim, keepdim=False, *, dtype=None");
}

template <Tensor (*Test)(const Tensor&, ReducedDims, bool, Destination)>
void declare_test(OpTable& table, std::string_view name, std::string_view summary,
                  std::string_view example) {
  table
      .add([](const Tensor& x, const std::optional<std::vector<int64_t>>& dims, bool keepdim,
              Destination into) { return Test(x, dims, keepdim, into); },
           {name, kAlong, OpKind::kComputes, kBoth | kOut, summary, example})
      .overload([](const Tensor& x, int64_t dim, bool keepdim,
                   Destination into) { return Test(x, IntSpan(&dim, 1), keepdim, into); },
                "input, dim, keepdim=False");
}

Value min_and_max(const Tensor& x, std::optional<int64_t> dim, bool keepdim, DestinationPair into) {
  const std::vector<Tensor> both = aminmax(x, dim, keepdim, into);
  return make_named_pair(into.values.is_out() ? "aminmax_out" : "aminmax", {"min", "max"},
                         to_value(both[0]), to_value(both[1]));
}

}  // namespace

void declare_reduction_ops(OpTable& table) {
  using enum OpKind;
  constexpr Forms kUsual = kBoth | kOut;

  table.start_family("Reduce");
  declare_total<sum>(table, "sum", "Adds up, perhaps along dim. Integers and bools give int64.",
                     "arange(6).view(2, 3).sum(dim=1)");
  declare_total<mean>(table, "mean", "The average of floats, perhaps along dim.",
                      "arange(4.0).mean()");
  declare_total<prod, prod_along>(table, "prod", "Multiplies together, perhaps along dim.",
                                  "arange(1, 5).prod()");
  constexpr std::string_view kSkipping = "input, dim=None, keepdim=False, *, dtype=None";
  table.add(nansum, {"nansum", kSkipping, kComputes, kUsual, "The sum of what is not NaN.",
                     "tensor([1, nan, 2]).nansum()"});
  table.add(nanmean, {"nanmean", kSkipping, kComputes, kUsual, "The average of what is not NaN.",
                      "tensor([1, nan, 2]).nanmean()"});
  table.add([](const Tensor& x, const IntOrInts& dims, bool keepdim,
               Destination into) { return logsumexp(x, dims, keepdim, into); },
            {"logsumexp", "input, dim, keepdim=False", kComputes, kUsual,
             "log(sum(exp(input))), without its overflow.", "tensor([1000, 1000]).logsumexp(0)"});
  table
      .add(greatest,
           {"max", "input", kComputes, kUsual,
            "The greatest element; with dim, the values and indices along it; with other, maximum.",
            "eye(2).max(dim=0)"})
      .overload(tsh::binary<kernels::Maximum, Tensor, Tensor>, "input, other")
      .overload(max_along, "input, dim, keepdim=False");
  table
      .add(least,
           {"min", "input", kComputes, kUsual,
            "The least element; with dim, the values and indices along it; with other, minimum.",
            "eye(2).min(dim=0)"})
      .overload(tsh::binary<kernels::Minimum, Tensor, Tensor>, "input, other")
      .overload(min_along, "input, dim, keepdim=False");
  table.add(amax, {"amax", kAlong, kComputes, kUsual, "The greatest values, without their indices.",
                   "arange(6).view(2, 3).amax(1)"});
  table.add(amin, {"amin", kAlong, kComputes, kUsual, "The least values, without their indices.",
                   "arange(6).view(2, 3).amin(1)"});
  table.add(min_and_max, {"aminmax", "input, *, dim=None, keepdim=False", kComputes, kUsual,
                          "amin and amax together.", "arange(6).view(2, 3).aminmax(dim=1)"});
  table.add(argmax, {"argmax", kAlong, kComputes, kUsual,
                     "The position of the first greatest element.", "tensor([1, 3, 3]).argmax()"});
  table.add(argmin, {"argmin", kAlong, kComputes, kUsual,
                     "The position of the first least element.", "tensor([3, 1, 1]).argmin()"});
  declare_test<any>(table, "any", "Whether some element is nonzero.", "eye(2).any(dim=0)");
  declare_test<all>(table, "all", "Whether every element is nonzero.", "eye(2).all()");
  table.add(count_nonzero, {"count_nonzero", "input, dim=None", kComputes, kBoth,
                            "How many elements are nonzero.", "eye(2).count_nonzero()"});
  table.add(tsh::equal,
            {"equal", "input, other", kInspects, kBoth,
             "Whether the sizes and all the elements are equal.", "equal(eye(2), eye(2).t())"});
  table.add(allclose,
            {"allclose", "input, other, rtol=1e-05, atol=1e-08, equal_nan=False", kInspects, kBoth,
             "Whether isclose holds everywhere.", "allclose(ones(2), ones(2) + 1e-7)"});
}

}  // namespace tsh::interp
