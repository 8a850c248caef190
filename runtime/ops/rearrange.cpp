#include "runtime/ops/rearrange.h"

#include "runtime/base/error.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/join.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"

namespace tsh {
namespace {

constexpr OpInfo kRepeat = for_any_dtype({"repeat", "RepeatBackward0"});
constexpr OpInfo kFlip = for_any_dtype({"flip", "FlipBackward0"});
constexpr OpInfo kRoll = for_any_dtype({"roll", "RollBackward0"});
constexpr OpInfo kDiagEmbed = for_any_dtype({"diag_embed", "DiagEmbedBackward0"});
constexpr WritePolicy kDiagWrite = {.refuses = Refuses::kNothing,
                                    .may_be_output = MayBeOutput::kFirst};
constexpr OpInfo kDiag = for_any_dtype({"diag", "DiagonalBackward0_copy", kDiagWrite});

template <typename Derivative, typename Kernel>
Tensor copy_of(const OpInfo& info, const Tensor& input, Layout layout, Derivative derivative,
               Kernel kernel) {
  OpScope op(info, {&input});
  op.derive(0, {}, std::move(derivative));
  return op.produce({std::move(layout), input.dtype(), input.device(), StepKind::kCopy}, kernel);
}

// Adds up the copies, one dimension at a time.
Tensor repeat_back(const Backward& b) {
  if (b.grad.numel() == 0) return zero_gradient(b);
  Tensor grad = b.grad;
  const auto added = static_cast<int>(grad.rank() - std::ssize(b.sizes));
  for (int64_t d = added; d < grad.rank(); ++d) {
    const int64_t size = b.sizes[d - added];
    if (grad.size(static_cast<int>(d)) != size)
      grad = sum(unflatten(grad, d, DimVector{-1, size}), IntSpan(&d, 1), false);
  }
  return grad;
}

std::vector<int64_t> to_vector(IntSpan values) { return {values.begin(), values.end()}; }

Tensor roll_along(const Tensor& input, int64_t shift, int64_t dim) {
  if (input.numel() == 0) return clone(input);
  const int d = wrap_real_dim(dim, input.rank());
  const int64_t size = input.size(d);
  const int64_t rest = shift % size;
  const int64_t start = rest > 0 ? size - rest : -rest;
  return cat(std::array{narrow(input, d, start, size - start), narrow(input, d, 0, start)}, d);
}

}  // namespace

Tensor repeat(const Tensor& input, IntSpan counts) {
  const auto added = static_cast<int>(std::ssize(counts) - input.rank());
  if (added < 0) {
    throw RuntimeError(
        "repeat got {} counts {} for {} dimensions\nhelp: give one for each, or use tile",
        counts.size(), tuple_text(counts), input.rank());
  }
  element_count(counts);  // Refuses a negative count.
  DimVector sizes = counts;
  for (int d = 0; d < input.rank(); ++d)
    sizes[added + d] = checked_mul(counts[added + d], input.size(d));
  return copy_of(kRepeat, input, contiguous_layout(sizes), repeat_back, [&](const WriteGate& gate) {
    // Each dimension becomes two: which copy, and where in it.
    Layout source;
    for (int d = 0; d < std::ssize(counts); ++d) {
      if (counts[d] > 1) source.push_back(counts[d], 0);
      if (d >= added && input.size(d - added) > 1) {
        source.push_back(input.size(d - added), input.stride(d - added));
      }
    }
    copy_elements(gate.backend(), part_of(gate.output(), contiguous_layout(source.sizes())),
                  part_of(gate.input(0), source));
  });
}

Tensor tile(const Tensor& input, IntSpan counts) {
  DimVector padded(std::max<int64_t>(input.rank() - std::ssize(counts), 0), 1);
  padded.append(counts);
  return repeat(input, padded);
}

Tensor flip(const Tensor& input, IntSpan dims) {
  const DimSet flipped = wrap_dims(dims, input.rank());
  const auto flip_back = [along = to_vector(dims)](const Backward& b) {
    return flip(b.grad, along);
  };
  return copy_of(kFlip, input, layout_like(input.layout()), flip_back, [&](const WriteGate& gate) {
    Layout backwards(input.layout(), 0);
    for (int d = 0; d < input.rank(); ++d) {
      if (!flipped[d]) continue;
      backwards.offset += (input.size(d) - 1) * input.stride(d);
      backwards.strides()[d] = -input.stride(d);
    }
    copy_elements(gate.backend(), gate.output(), part_of(gate.input(0), backwards));
  });
}

Tensor roll(const Tensor& input, IntSpan shifts, IntSpan dims) {
  OpScope op(kRoll, {&input});
  op.derive(0, {}, [back = to_vector(shifts), along = to_vector(dims)](const Backward& b) {
    DimVector opposite;
    for (const int64_t shift : back) opposite.push_back(checked_mul(shift, -1));
    return roll(b.grad, opposite, along);
  });
  const bool is_flat = dims.empty() && shifts.size() == 1;
  if (!is_flat && (shifts.empty() || shifts.size() != dims.size())) {
    throw RuntimeError("roll got shifts {} and dims {}\nhelp: give one shift for each dim",
                       tuple_text(shifts), tuple_text(dims));
  }
  Tensor result = is_flat ? view(roll_along(ravel(input), shifts[0], 0), input.sizes()) : input;
  for (size_t i = 0; i < dims.size(); ++i) result = roll_along(result, shifts[i], dims[i]);
  record_step(result, StepKind::kCopy, &input);  // To the user it is no join.
  return op.finish(result);
}

Tensor diag(const Tensor& input, int64_t offset, Destination into) {
  if (input.rank() == 1) {
    return composite(kDiag.with_backward(kDiagEmbed.backward), {&input}, into,
                     [&](const Tensor& vector) { return diag_embed(vector, offset, 0, 1); });
  }
  if (input.rank() != 2) {
    throw RuntimeError(
        "diag needs a vector or a matrix, but got sizes {}\nhelp: for a batch, use diagonal or "
        "diag_embed",
        tuple_text(input.sizes()));
  }
  OpScope op(kDiag, {&input}, into);
  op.derive_strided({autograd::StridedEdge::Kind::kPart,
                     diagonal_layout(contiguous_layout(input.sizes()), offset, 0, 1)});
  return op.store(clone(diagonal(input, offset, 0, 1), MemoryFormat::kContiguous));
}

Tensor diag_embed(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  const int rank = input.rank() + 1;
  DimSet square;
  square.set(wrap_dim(dim1, rank)).set(wrap_dim(dim2, rank));
  if (square.count() == 1) {
    throw RuntimeError("a diagonal needs two different dimensions, but {} and {} are the same",
                       dim1, dim2);
  }
  const int64_t side = checked_add(input.size(rank - 2), checked_mul(offset, offset < 0 ? -1 : 1));
  DimVector sizes;
  for (int d = 0, batch = 0; d < rank; ++d) sizes.push_back(square[d] ? side : input.size(batch++));
  const Layout layout = contiguous_layout(sizes);
  const auto extract = [=](const Backward& b) { return diagonal(b.grad, offset, dim1, dim2); };
  return copy_of(kDiagEmbed, input, layout, extract, [&](const WriteGate& gate) {
    zero_elements(gate.backend(), gate.output());
    copy_elements(gate.backend(),
                  part_of(gate.output(), diagonal_layout(layout, offset, dim1, dim2)),
                  gate.input(0));
  });
}

}  // namespace tsh
