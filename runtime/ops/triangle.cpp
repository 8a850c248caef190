#include "runtime/ops/triangle.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/gate/op_scope.h"

namespace tsh {
namespace {

constexpr WritePolicy kTriangleWrite = {
    .effect = Effect::kIdempotent, .refuses = Refuses::kNothing, .allows_expanded = true};
constexpr OpInfo kTril = for_any_dtype({"tril", "TrilBackward0", kTriangleWrite});
constexpr OpInfo kTriu = for_any_dtype({"triu", "TriuBackward0", kTriangleWrite});

void zero_triangle(const WriteGate& gate, const ZeroedTriangle& triangle) {
  // One matrix of an expanded batch stands for all.
  kernels::StridedView matrices = gate.output();
  DimVector sizes = matrices.sizes;
  for (size_t d = 0; d + 2 < sizes.size(); ++d) {
    if (matrices.strides[d] == 0) sizes[d] = 1;
  }
  matrices.sizes = sizes;
  gate.backend().zero_triangle(kernels::plan_triangle(matrices, triangle.kept, triangle.diagonal));
}

Tensor keep_triangle(const OpInfo& info, const Tensor& input, const ZeroedTriangle& triangle,
                     const Destination& into) {
  OpScope op(info, {&input}, into);
  // The gradient is the same triangle of the result's.
  op.derive(0, {}, [&info, triangle](const Backward& b) {
    return keep_triangle(info, b.grad, triangle, {});
  });
  if (input.rank() < 2) {
    throw RuntimeError(
        "{} needs a matrix or a batch of them, but got sizes {}\nx[None] makes a "
        "row and x[:, None] a column",
        context.operation.name, tuple_text(input.sizes()));
  }
  if (!into.is_fresh() && into.tensor().is(input)) {
    Write zeroing = {{.effect = Effect::kConstant, .allows_expanded = true}};
    zeroing.stores.triangle = &triangle;
    return op.write_in_place(zeroing,
                             [&](const WriteGate& gate) { zero_triangle(gate, triangle); });
  }
  Write write = op.write();
  write.zeroes = &triangle;
  return op.produce(
      {contiguous_layout(input.sizes()), input.dtype(), input.device(), StepKind::kCopy}, write,
      [&](const WriteGate& gate) {
        copy_elements(gate.backend(), gate.output(), gate.input(0));
        zero_triangle(gate, triangle);
      });
}

}  // namespace

Tensor tril(const Tensor& input, int64_t diagonal, Destination into) {
  return keep_triangle(kTril, input, {kernels::Triangle::kLower, diagonal}, into);
}

Tensor triu(const Tensor& input, int64_t diagonal, Destination into) {
  return keep_triangle(kTriu, input, {kernels::Triangle::kUpper, diagonal}, into);
}

}  // namespace tsh
