#include "interp/library/torch/op_table.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"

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

  table.start_family("Multiply");
  table.add(matmul, {"matmul", "input, other", kComputes, kUsual,
                     "input @ other, for vectors, matrices and batches that broadcast.",
                     "ones(2, 3) @ ones(3)"});
  table.add(mm, {"mm", "input, mat2", kComputes, kUsual, "A matrix times a matrix.",
                 "mm(ones(2, 3), ones(3, 2))"});
  table
      .add(addmm,
           {"addmm", "input, mat1, mat2, *, beta=1, alpha=1", kComputes, kUsual | kInPlace,
            "beta * input + alpha * mm(mat1, mat2).", "addmm(ones(2), ones(2, 3), ones(3, 2))"})
      .overload(
          [](const Tensor& x, Scalar beta, Scalar alpha, const Tensor& left, const Tensor& right,
             Destination into) { return addmm(x, left, right, beta, alpha, into); },
          "input, beta, alpha, mat1, mat2")
      .overload([](const Tensor& x, Scalar beta, const Tensor& left, const Tensor& right,
                   Destination into) { return addmm(x, left, right, beta, 1, into); },
                "input, beta, mat1, mat2")
      .overload(
          [](Scalar beta, const Tensor& x, Scalar alpha, const Tensor& left, const Tensor& right,
             Destination into) { return addmm(x, left, right, beta, alpha, into); },
          "beta, input, alpha, mat1, mat2")
      .overload([](Scalar beta, const Tensor& x, const Tensor& left, const Tensor& right,
                   Destination into) { return addmm(x, left, right, beta, 1, into); },
                "beta, input, mat1, mat2");
  table.add(bmm, {"bmm", "input, mat2", kComputes, kUsual, "Two batches of matrices, pair by pair.",
                  "bmm(ones(2, 1, 3), ones(2, 3, 1))"});
  table.add(mv, {"mv", "input, vec", kComputes, kUsual, "A matrix times a vector.",
                 "mv(ones(2, 3), ones(3))"});
  table.add(dot, {"dot", "input, tensor", kComputes, kUsual, "The inner product of two vectors.",
                  "dot(arange(3), arange(3))"});
  table.add(outer,
            {"outer", "input, vec2", kComputes, kUsual,
             "Each element of one vector times each of another.", "outer(arange(2), arange(3))"});
}

}  // namespace tsh::interp
