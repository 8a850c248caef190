#include "runtime/ops/contractions.h"

#include "runtime/base/error.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/product_copies.h"
#include "runtime/ops/rearrange.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kVdot = {"vdot", "VdotBackward0", kReducingWrite};
constexpr OpInfo kCross = {
    "cross", "LinalgCrossBackward0", {.refuses = Refuses::kAnyOverlap, .uses_every_element = true}};

// The dimensions of one side of tensordot that are not summed over.
struct KeptDims {
  KeptDims(const Tensor& input, IntSpan summed) {
    const DimSet is_summed = wrap_dims(summed, input.rank());
    for (int d = 0; d < input.rank(); ++d) {
      if (is_summed[d]) continue;
      dims.push_back(d);
      sizes.push_back(input.size(d));
    }
  }

  DimVector dims;
  DimVector sizes;
};

Tensor contract(Tensor left, Tensor right, IntSpan left_dims, IntSpan right_dims) {
  int64_t depth = 1;
  for (size_t i = 0; i < left_dims.size(); ++i) {
    const int64_t left_size = left.size(wrap_real_dim(left_dims[i], left.rank()));
    const int64_t right_size = right.size(wrap_real_dim(right_dims[i], right.rank()));
    if (right_size == 1) {
      left = sum(left, left_dims.subspan(i, 1), true, left.dtype());
    } else if (left_size == 1) {
      right = sum(right, right_dims.subspan(i, 1), true, right.dtype());
    } else if (left_size == right_size) {
      depth = checked_mul(depth, left_size);
    } else {
      throw RuntimeError(
          "{} cannot pair dim {} of sizes {} with dim {} of sizes {}: {} is not {}\nhelp: pair "
          "dimensions of one size",
          context.operation.name, left_dims[i], tuple_text(left.sizes()), right_dims[i],
          tuple_text(right.sizes()), left_size, right_size);
    }
  }
  const KeptDims rows(left, left_dims);
  const KeptDims columns(right, right_dims);
  const DimVector left_order = concatenated({rows.dims, left_dims});
  const DimVector right_order = concatenated({right_dims, columns.dims});
  const DimVector sizes = concatenated({rows.sizes, columns.sizes});
  if (element_count(sizes) != 1) {
    const Tensor a = as_factor(left, left_order, DimVector{element_count(rows.sizes), depth});
    const Tensor b = as_factor(right, right_order, DimVector{depth, element_count(columns.sizes)});
    return reshape(mm(a, b), sizes);
  }
  // For a single result, PyTorch copies neither side.
  const Tensor a = permute(left, left_order);
  const Tensor b = permute(right, right_order);
  return reshape(is_contiguous(a.layout()) && is_contiguous(b.layout())
                     ? dot(flatten(a), flatten(b))
                     : sum(squeeze_all(a) * squeeze_all(b), {}, false, a.dtype()),
                 sizes);
}

int dim_to_cross(const Tensor& left, const Tensor& right, std::optional<int64_t> dim) {
  const auto first = std::ranges::find(left.sizes(), 3) - left.sizes().begin();
  const bool has_dim = left.rank() == right.rank() && (dim || first < left.rank());
  const int d = has_dim ? wrap_real_dim(dim.value_or(first), left.rank()) : 0;
  if (has_dim && left.size(d) == 3 && right.size(d) == 3) return d;
  throw RuntimeError(
      "cross needs two tensors of one rank with size 3 along {}, but got sizes {} and {}\nhelp: "
      "pass the dim that holds the three components",
      dim ? fmt::format("dim {}", *dim) : "the same dim", tuple_text(left.sizes()),
      tuple_text(right.sizes()));
}

}  // namespace

DimVector concatenated(std::initializer_list<IntSpan> groups) {
  DimVector all;
  for (const IntSpan group : groups) all.append(group);
  return all;
}

Tensor as_factor(const Tensor& input, IntSpan order, IntSpan sizes) {
  const Tensor permuted = permute(input, order);
  note_reshaped_factor(input, permuted.layout(), sizes);
  return reshape(permuted, sizes);
}

Tensor tensordot(const Tensor& left, const Tensor& right, IntSpan left_dims, IntSpan right_dims,
                 Destination into) {
  if (left_dims.size() != right_dims.size()) {
    throw RuntimeError(
        "tensordot cannot pair dims {} with dims {}\nhelp: give two lists of one length",
        tuple_text(left_dims), tuple_text(right_dims));
  }
  require_same_dtype(left, right, "the other");
  return copy_to_out(contract(left, right, left_dims, right_dims), into);
}

Tensor tensordot_adjacent(const Tensor& left, const Tensor& right, int64_t count,
                          Destination into) {
  if (count < 0 || count > std::min(left.rank(), right.rank())) {
    throw RuntimeError("tensordot cannot pair {} dims of sizes {} and {}\nhelp: give 0 to {}",
                       count, tuple_text(left.sizes()), tuple_text(right.sizes()),
                       std::min(left.rank(), right.rank()));
  }
  DimVector left_dims;
  DimVector right_dims;
  for (int64_t d = 0; d < count; ++d) {
    left_dims.push_back(d - count);
    right_dims.push_back(d);
  }
  return tensordot(left, right, left_dims, right_dims, into);
}

Tensor inner(const Tensor& left, const Tensor& right, Destination into) {
  if (left.rank() == 0 || right.rank() == 0) return binary<kernels::Multiply>(left, right, into);
  if (left.sizes().back() != right.sizes().back()) {
    throw RuntimeError(
        "inner needs equal last sizes, but got sizes {} and {}\nhelp: tensordot pairs any dims",
        tuple_text(left.sizes()), tuple_text(right.sizes()));
  }
  return tensordot(left, right, DimVector{-1}, DimVector{-1}, into);
}

Tensor vdot(const Tensor& left, const Tensor& right, Destination into) {
  return composite(kVdot, {&left, &right}, into, [&](const Tensor& x) { return dot(x, right); });
}

// Each dimension is split in two, of which `left` varies along the first and `right` along the
// second. PyTorch's views here have version counters of their own, so backward notices no write.
Tensor kron(const Tensor& left, const Tensor& right, Destination into) {
  const int rank = std::max(left.rank(), right.rank());
  DimVector left_sizes;
  DimVector right_sizes;
  DimVector sizes;
  for (int from_end = rank; from_end > 0; --from_end) {
    const int64_t a = from_end > left.rank() ? 1 : left.size(left.rank() - from_end);
    const int64_t b = from_end > right.rank() ? 1 : right.size(right.rank() - from_end);
    left_sizes.append(DimVector{a, 1});
    right_sizes.append(DimVector{1, b});
    sizes.push_back(checked_mul(a, b));
  }
  const Tensor a = unsafe_view(left, left_sizes);
  const Tensor b = unsafe_view(right, right_sizes);
  if (into.is_out()) {
    resize_out(into.tensor(), sizes);
    const Tensor blocks = unsafe_view(into.tensor(), broadcast_sizes(left_sizes, right_sizes));
    binary<kernels::Multiply>(a, b, Destination::out(blocks));
    return into.tensor();
  }
  const Tensor product = a * b;
  if (!why_no_view(product.layout(), sizes).empty()) {
    throw RuntimeError(
        "kron cannot merge the dims of a product of tensors with strides {} and {}\nhelp: call "
        ".contiguous() on both",
        tuple_text(left.strides()), tuple_text(right.strides()));
  }
  return unsafe_view(product, sizes);
}

Tensor cross(const Tensor& left, const Tensor& right, std::optional<int64_t> dim,
             Destination into) {
  OpScope op(kCross, {&left, &right}, into);
  const int d = dim_to_cross(left, right, dim);
  op.derive(0, {right}, [d](const Backward& b) { return cross(b[0], b.grad, d); });
  op.derive(1, {left}, [d](const Backward& b) { return cross(b.grad, b[0], d); });
  require_same_dtype(left, right, "the other");
  if (left.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  const auto ahead = [d](const Tensor& x, int64_t steps) {
    return roll(x, DimVector{-steps}, DimVector{d});
  };
  const Tensor values = ahead(left, 1) * ahead(right, 2) - ahead(left, 2) * ahead(right, 1);
  return op.store(values, {contiguous_layout(values.sizes()), left.dtype(), values.device()},
                  op.write());
}

}  // namespace tsh
