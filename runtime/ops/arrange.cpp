#include "runtime/ops/arrange.h"

#include "runtime/base/error.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/join.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/subscript.h"

namespace tsh {
namespace {

constexpr OpInfo kBlockDiag = for_any_dtype({"block_diag", "BlockDiagBackward0"});
constexpr OpInfo kRot90 = for_any_dtype({"rot90", "Rot90Backward0"});

void require_at_least_rank(const Tensor& input, int rank) {
  if (input.rank() >= rank) return;
  throw RuntimeError("{} needs at least {} dimensions, but got sizes {}\nhelp: use atleast_{}d",
                     context.operation.name, rank, tuple_text(input.sizes()), rank);
}

void require_one_dim(const Tensor& input) {
  if (input.rank() == 1) return;
  throw RuntimeError("{} needs a vector, but got sizes {}\nhelp: flatten it",
                     context.operation.name, tuple_text(input.sizes()));
}

}  // namespace

Tensor block_diag(TensorSpan blocks) {
  if (blocks.empty()) return zeros(contiguous_layout(DimVector{1, 0}));
  const std::vector<const Tensor*> inputs = refs_to(blocks);
  OpScope op(kBlockDiag, inputs);
  // Block i lies between corners i and i + 1.
  std::vector<std::array<int64_t, 2>> corners = {{0, 0}};
  for (const Tensor& block : blocks) {
    if (block.rank() > 2) {
      throw RuntimeError(
          "block {} has sizes {}, so it is no matrix\nhelp: reshape it, or unbind it",
          corners.size() - 1, tuple_text(block.sizes()));
    }
    const Tensor matrix = atleast(block, 2);
    corners.push_back({checked_add(corners.back()[0], matrix.size(0)),
                       checked_add(corners.back()[1], matrix.size(1))});
  }
  const Dtype dtype = result_type(std::vector<Operand>(blocks.begin(), blocks.end()));
  const Tensor result = zeros(contiguous_layout(corners.back()), {dtype, common_device(inputs)});
  for (size_t i = 0; i < blocks.size(); ++i) {
    const auto place_in = [from = corners[i], until = corners[i + 1]](const Tensor& whole) {
      return slice(slice(whole, 0, from[0], until[0]), 1, from[1], until[1]);
    };
    op.derive(i, {}, [=](const Backward& b) {
      // The engine sums what is left of a vector's row, so that a leaf gets a copy, as in PyTorch.
      Tensor part = place_in(b.grad);
      for (size_t rank = b.sizes.size(); rank < 2; ++rank) part = squeeze(part, -1);
      return part;
    });
    copy_into(place_in(result), blocks[i]);
  }
  return op.finish(result);
}

Tensor diagflat(const Tensor& input, int64_t offset) { return diag(ravel(input), offset); }

Tensor flip_leading(const Tensor& input, int dim) {
  require_at_least_rank(input, dim + 1);
  return flip(input, DimVector{dim});
}

Tensor rot90(const Tensor& input, int64_t turns, IntSpan dims) {
  OpScope op(kRot90, {&input});
  if (dims.size() != 2) {
    throw RuntimeError("rot90 turns in a plane, but got the dims {}\nhelp: name two",
                       tuple_text(dims));
  }
  require_at_least_rank(input, 2);
  wrap_dims(dims, input.rank());
  const int64_t quarters = turns & 3;
  op.derive(0, {}, [quarters, plane = std::array{dims[0], dims[1]}](const Backward& b) {
    return rot90(b.grad, -quarters, plane);
  });
  if (quarters == 0) return op.finish(clone(input, MemoryFormat::kContiguous));
  if (quarters == 2) return op.finish(flip(input, dims));
  const Tensor turned =
      transpose(flip(input, dims.subspan(quarters == 1 ? 1 : 0, 1)), dims[0], dims[1]);
  record_step(turned, StepKind::kCopy, &input);
  return op.finish(turned);
}

Tensor cartesian_prod(TensorSpan vectors) {
  std::ranges::for_each(vectors, require_one_dim);
  if (vectors.size() == 1) return vectors[0];
  std::vector<Tensor> columns = meshgrid(vectors, "ij");
  for (Tensor& column : columns) column = flatten(column);
  return stack(columns, 1);
}

Tensor combinations(const Tensor& input, int64_t count, bool with_replacement) {
  require_one_dim(input);
  if (count < 0)
    throw RuntimeError("cannot pick a negative count, {}\nhelp: give 0 or more", count);
  if (count == 0) return zeros(contiguous_layout(DimVector{0}), TensorOptions().like(input));
  // Each round extends each row of positions by every position that may follow its last.
  const Tensor positions = arange(0, input.numel(), 1, {Dtype::kInt64, Device::kCpu});
  Tensor rows = unsqueeze(positions, 1);
  while (rows.size(1) < count && rows.size(0) > 0) {
    const Tensor last = narrow(rows, 1, -1, 1);
    const auto pairs = nonzero_by_dim(with_replacement ? le(last, positions) : lt(last, positions));
    rows = cat(
        std::array{index(rows, std::array{subscript::Item(pairs[0])}), unsqueeze(pairs[1], 1)}, 1);
  }
  return index(input, std::array{subscript::Item(reshape(rows, DimVector{rows.size(0), count}))});
}

}  // namespace tsh
