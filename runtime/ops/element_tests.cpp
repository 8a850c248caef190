// The tests of elements that PyTorch builds from other operations, which shows in their strides.

#include <vector>

#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"

namespace tsh {
namespace {

namespace k = kernels;

// PyTorch adds each further case in place, which shows in the strides and the version.
constexpr OpInfo kIsClose =
    for_complex({.name = "isclose", .gradient = Gradient::kNone, .counts_inner_writes = true});

template <typename Test>
Tensor test_elements(const Tensor& input, const Layout& layout) {
  const Tensor result = unary<Test>(input);
  return result.layout() == layout ? result
                                   : copy_as(result, layout, Dtype::kBool, StepKind::kComputed);
}

Layout layout_following_all(std::initializer_list<Layout> operands) {
  std::vector<const Layout*> pointers;
  for (const Layout& operand : operands) pointers.push_back(&operand);
  return layout_following(operands.begin()->sizes(), pointers);
}

// The layout of `abs(x) == number`, which is how PyTorch computes isinf.
Layout layout_of_magnitude_test(const Layout& input) {
  return layout_following_all({layout_following_all({input}), Layout()});
}

}  // namespace

Tensor isinf(const Tensor& input) {
  const Layout& own = input.layout();
  return test_elements<k::IsInf>(
      input, is_floating(input.dtype()) ? layout_of_magnitude_test(own) : layout_like(own));
}

Tensor isfinite(const Tensor& input) {
  const Layout& own = input.layout();
  return test_elements<k::IsFinite>(
      input, is_floating(input.dtype()) ? layout_following_all({layout_following_all({own}),
                                                                layout_of_magnitude_test(own)})
                                        : layout_like(own));
}

Tensor isclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan) {
  if (input.dtype() != other.dtype()) {
    throw RuntimeError("{} needs one dtype, but got {} and {}\nhelp: convert one with .to(dtype)",
                       context.operation.name, name_of(input.dtype()), name_of(other.dtype()));
  }
  if (!(rtol >= 0 && atol >= 0)) {
    throw RuntimeError("tolerances must be 0 or more, but rtol is {} and atol is {}", rtol, atol);
  }
  OpScope op(kIsClose, {&input, &other});
  const Tensor close = eq(input, other);
  const auto allow = [&](const Tensor& more) {
    binary<k::LogicalOr>(close, more, Destination::in_place(close));
  };
  if (equal_nan && is_inexact(input.dtype()))
    allow(both(binary<k::NotEqual>(input, input), binary<k::NotEqual>(other, other)));
  if (rtol == 0 && atol == 0) return op.finish(close);
  const Dtype dtype = is_inexact(input.dtype()) ? input.dtype() : context.default_float_dtype;
  const Tensor reference = as_dtype(other, dtype);
  const Tensor error = unary<k::Abs>(as_dtype(input, dtype) - reference);
  allow(both(unary<k::IsFinite>(error), le(error, unary<k::Abs>(reference * rtol) + atol)));
  return op.finish(close);
}

}  // namespace tsh
