#include "runtime/ops/triangle.h"

#include "kernels/common/backend.h"
#include "runtime/autograd/recorder.h"
#include "runtime/core/error.h"
#include "runtime/ops/copy.h"

namespace tsh {
namespace {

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

Tensor keep_triangle(const Tensor& input, const ZeroedTriangle& triangle, const Destination& into) {
  if (input.rank() < 2) {
    throw RuntimeError(
        "{} needs a matrix or a batch of them, but got sizes {}\nx[None] makes a "
        "row and x[:, None] a column",
        current_operation.name, tuple_text(input.sizes()));
  }
  if (!into.is_fresh() && into.tensor().is(input)) {
    return write_in_place(
        input,
        {.effect = Effect::kConstant, .allows_expanded = true, .stores = {.triangle = &triangle}},
        [&](const WriteGate& gate) { zero_triangle(gate, triangle); });
  }
  require_out_dtype(into, input.dtype());
  const std::array inputs = {&input};
  const Write write = {.effect = Effect::kIdempotent,
                       .inputs = inputs,
                       .refuses = Refuses::kNothing,
                       .allows_expanded = true,
                       .zeroes = &triangle};
  return produce(into,
                 {contiguous_layout(input.sizes()), input.dtype(), input.device(), StepKind::kCopy},
                 write, [&](const WriteGate& gate) {
                   copy_elements(gate.backend(), gate.output(), gate.input(0));
                   zero_triangle(gate, triangle);
                 });
}

// The gradient is the same triangle of the result's.
Tensor recorded(std::string_view node, const Tensor& input, ZeroedTriangle triangle,
                const Destination& into) {
  Recorder recorder(node, {&input}, into);
  recorder.derive(0, {}, [=](const Backward& b) { return keep_triangle(b.grad, triangle, {}); });
  return recorder.finish(keep_triangle(input, triangle, into));
}

}  // namespace

Tensor tril(const Tensor& input, int64_t diagonal, Destination into) {
  return recorded("TrilBackward0", input, {kernels::Triangle::kLower, diagonal}, into);
}

Tensor triu(const Tensor& input, int64_t diagonal, Destination into) {
  return recorded("TriuBackward0", input, {kernels::Triangle::kUpper, diagonal}, into);
}

}  // namespace tsh
