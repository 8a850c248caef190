#include "runtime/ops/matmul.h"

#include "kernels/common/backend.h"
#include "runtime/alias/write_gate.h"
#include "runtime/core/error.h"
#include "runtime/core/index_walk.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"
#include "runtime/sparse/ops.h"

namespace tsh {
namespace {

void require_ranks(const Tensor& left, const Tensor& right, int left_rank, int right_rank) {
  if (left.rank() == left_rank && right.rank() == right_rank) return;
  // PyTorch's mv asks for the first size before it checks anything.
  const bool asks_too_soon = left_rank > right_rank && left.rank() == 0;
  throw Error(
      asks_too_soon ? kIndexError : kRuntimeError,
      fmt::format(
          "{} needs a {}-d and a {}-d tensor, but got sizes {} and {}\nmatmul and @ take any ranks",
          current_operation.name, left_rank, right_rank, tuple_text(left.sizes()),
          tuple_text(right.sizes())));
}

IntSpan batch_sizes(const Layout& matrices) { return matrices.sizes().first(matrices.rank() - 2); }

// As `batch` and then the matrix, with at least one batch dimension.
Layout over_batch(const Layout& matrices, IntSpan batch) {
  DimVector sizes = batch.empty() ? DimVector{1} : DimVector(batch);
  sizes.append(matrices.sizes().last(2));
  return broadcast_layout(matrices, sizes);
}

// The kernel takes one batch dimension, so the others are walked here.
void multiply_batches(kernels::Backend& backend, const std::array<kernels::StridedView, 3>& views,
                      const std::array<Layout, 3>& layouts) {
  walk_indices(layouts[0].sizes().first(layouts[0].rank() - 3), [&](IntSpan index) {
    std::array<Layout, 3> parts;
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = {{layouts[i].sizes().last(3), layouts[i].strides().last(3)},
                  layouts[i].offset_of(index)};
    }
    backend.matmul(part_of(views[0], parts[0]), part_of(views[1], parts[1]),
                   part_of(views[2], parts[2]));
    return true;
  });
}

// The last step of the way in which PyTorch reduces a product of these ranks to a plain one.
std::string_view node_of_matmul(const Tensor& left, const Tensor& right) {
  if (left.rank() == 1 && right.rank() <= 2)
    return right.rank() == 1 ? "DotBackward0" : "SqueezeBackward4";
  if (left.rank() != 2) return "UnsafeViewBackward0";
  if (right.rank() <= 2) return right.rank() == 1 ? "MvBackward0" : "MmBackward0";
  return autograd::requires_grad(left) ? "CloneBackward0" : "UnsafeViewBackward0";
}

void derive_product(Recorder& recorder, const Tensor& left, const Tensor& right) {
  const bool row = left.rank() == 1;
  const bool column = right.rank() == 1;
  const auto as_matrices = [=](Tensor grad) {
    if (column) grad = unsqueeze(grad, -1);
    return row ? unsqueeze(grad, -2) : grad;
  };
  recorder.derive(0, {right}, [=](const Backward& b) {
    const Tensor grad =
        matmul(as_matrices(b.grad), column ? unsqueeze(b[0], 0) : transpose_last_two(b[0]));
    return row ? select(grad, -2, 0) : grad;
  });
  recorder.derive(1, {left}, [=](const Backward& b) {
    const Tensor grad =
        matmul(row ? unsqueeze(b[0], 1) : transpose_last_two(b[0]), as_matrices(b.grad));
    return column ? select(grad, -1, 0) : grad;
  });
}

Tensor multiply(const Tensor& left, const Tensor& right, const Destination& into) {
  if (left.rank() == 0 || right.rank() == 0) {
    throw RuntimeError(
        "a matrix product needs dimensions on both sides, but got sizes {} and {}\nuse "
        "* to scale",
        tuple_text(left.sizes()), tuple_text(right.sizes()));
  }
  // A vector is a row on the left and a column on the right.
  Layout a(left.layout(), 0);
  Layout b(right.layout(), 0);
  if (left.rank() == 1) a.insert(0, 1, 0);
  if (right.rank() == 1) b.push_back(1, 0);
  if (a.size(a.rank() - 1) != b.size(b.rank() - 2)) {
    throw RuntimeError(
        "cannot multiply sizes {} by {}: the inner sizes {} and {} differ\n.mT "
        "transposes a matrix, and * multiplies element by element",
        tuple_text(left.sizes()), tuple_text(right.sizes()), a.size(a.rank() - 1),
        b.size(b.rank() - 2));
  }
  if (left.dtype() != right.dtype()) {
    throw RuntimeError(
        "a matrix product needs one dtype, but got {} and {}; convert one with .to(dtype)",
        name_of(left.dtype()), name_of(right.dtype()));
  }
  require_out_dtype(into, left.dtype());
  const DimVector batch = broadcast_sizes(batch_sizes(a), batch_sizes(b));
  const DimVector matrix = {a.size(a.rank() - 2), b.size(b.rank() - 1)};
  DimVector sizes = batch;
  if (left.rank() > 1) sizes.push_back(matrix[0]);
  if (right.rank() > 1) sizes.push_back(matrix[1]);
  if (left.dtype() == Dtype::kBool && left.numel() > 0 && right.numel() > 0) {
    throw NotImplementedError("a matrix product is not defined for bool; convert with .float()");
  }

  const std::array inputs = {&left, &right};
  const Write write = {.effect = Effect::kMixing, .inputs = inputs, .refuses = Refuses::kNothing};
  Tensor product =
      produce(into, {contiguous_layout(sizes), left.dtype(), common_device(inputs)}, write,
              [&](const WriteGate& gate) {
                if (left.numel() == 0) return fill_elements(gate.backend(), gate.output(), 0);
                DimVector padded = batch;
                padded.append(matrix);
                multiply_batches(gate.backend(), {gate.output(), gate.input(0), gate.input(1)},
                                 {over_batch(contiguous_layout(padded), batch),
                                  over_batch(a, batch), over_batch(b, batch)});
              });
  // PyTorch makes a row of the vector, and squeezes the product in place.
  if (left.rank() == 1 && right.rank() == 2) bump_version(product);
  return product;
}

Tensor recorded(std::string_view node, const Tensor& left, const Tensor& right,
                const Destination& into) {
  Recorder recorder(node, {&left, &right}, into);
  derive_product(recorder, left, right);
  return recorder.finish(multiply(left, right, into));
}

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right, Destination into) {
  if (left.is_sparse() || right.is_sparse()) return sparse::matmul(left, right, into);
  return recorded(node_of_matmul(left, right), left, right, into);
}

Tensor dot(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 1, 1);
  return matmul(left, right, into);
}

Tensor mv(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 2, 1);
  return matmul(left, right, into);
}

Tensor mm(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 2, 2);
  return matmul(left, right, into);
}

Tensor bmm(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 3, 3);
  if (left.size(0) != right.size(0)) {
    throw RuntimeError("bmm needs batches of one length, but got {} and {}\nmatmul and @ broadcast",
                       left.size(0), right.size(0));
  }
  return recorded("BmmBackward0", left, right, into);
}

Tensor outer(const Tensor& left, const Tensor& right, Destination into) {
  require_ranks(left, right, 1, 1);
  return binary<kernels::Multiply>(view(left, DimVector{left.size(0), 1}), right, into);
}

}  // namespace tsh
