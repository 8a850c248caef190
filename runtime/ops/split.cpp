#include "runtime/ops/split.h"

#include <numeric>

#include "runtime/base/error.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

int dim_to_cut(const Tensor& input, int64_t dim) {
  if (input.rank() == 0) {
    throw RuntimeError("{} needs a dimension to cut, but the tensor is zero-dimensional",
                       context.operation.name);
  }
  return wrap_dim(dim, input.rank());
}

template <typename MakePiece>
std::vector<Tensor> pieces(int64_t count, MakePiece make_piece) {
  if (count > kMaxPieces) {
    throw RuntimeError("{} pieces are more than the limit of {}\nhelp: index the tensor instead",
                       count, kMaxPieces);
  }
  std::vector<Tensor> result;
  result.reserve(count);
  for (int64_t i = 0; i < count; ++i) result.push_back(make_piece(i));
  return result;
}

// `length(i)` is cut short at the end of the dimension.
template <typename Length>
std::vector<Tensor> consecutive_pieces(const Tensor& input, int dim, int64_t count, Length length) {
  int64_t start = 0;
  return pieces(count, [&](int64_t i) {
    Tensor piece = narrow(input, dim, start, std::min(length(i), input.size(dim) - start));
    start += piece.size(dim);
    return piece;
  });
}

std::vector<Tensor> made_together(std::string_view node, std::vector<Tensor> views) {
  for (int64_t i = 0; i < std::ssize(views); ++i) {
    mark_as_one_of_many(node, views[i]);
    autograd::Node* own = context.grad_enabled && i > 0 ? autograd::grad_fn(views[i]) : nullptr;
    if (own == nullptr) continue;
    own->first_piece = Ref(autograd::grad_fn(views[0]));
    own->piece = i;
  }
  return views;
}

void check_piece_count(int64_t count) {
  if (count <= 0) throw RuntimeError("cannot cut into {} pieces\nhelp: ask for 1 or more", count);
}

int64_t divide_rounding_up(int64_t a, int64_t b) { return a == 0 ? 0 : 1 + (a - 1) / b; }

int dim_of(const Tensor& input, Axis axis) {
  const int needed = static_cast<int>(axis) + 1;
  if (input.rank() < needed) {
    throw RuntimeError("{} needs at least {} dimensions, but got sizes {}", context.operation.name,
                       needed, tuple_text(input.sizes()));
  }
  if (axis == Axis::kHorizontal) return input.rank() == 1 ? 0 : 1;
  return axis == Axis::kVertical ? 0 : 2;
}

}  // namespace

void mark_as_one_of_many(std::string_view node, const Tensor& view) {
  if (!context.grad_enabled) return;
  view.impl().view_kind = ViewKind::kOneOfMany;
  if (autograd::Node* made_by = autograd::grad_fn(view)) made_by->name = node;
}

std::vector<Tensor> split(const Tensor& input, int64_t piece_size, int64_t dim) {
  if (piece_size < 0)
    throw RuntimeError("a piece cannot have size {}\nhelp: give 1 or more", piece_size);
  const int d = dim_to_cut(input, dim);
  if (piece_size == 0 && input.size(d) != 0) {
    throw RuntimeError("pieces of size 0 cannot cover dim {} of size {}\nhelp: give 1 or more", d,
                       input.size(d));
  }
  const int64_t count = std::max<int64_t>(divide_rounding_up(input.size(d), piece_size), 1);
  return made_together("SplitBackward0",
                       consecutive_pieces(input, d, count, [&](int64_t) { return piece_size; }));
}

std::vector<Tensor> split_with_sizes(const Tensor& input, IntSpan sizes, int64_t dim) {
  const int d = dim_to_cut(input, dim);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }) ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, checked_add) != input.size(d)) {
    throw RuntimeError(
        "the pieces' sizes {} must be 0 or more and add up to {}, the size of dim {}",
        tuple_text(sizes), input.size(d), d);
  }
  return made_together(
      "SplitWithSizesBackward0",
      consecutive_pieces(input, d, std::ssize(sizes), [&](int64_t i) { return sizes[i]; }));
}

std::vector<Tensor> chunk(const Tensor& input, int64_t chunks, int64_t dim) {
  check_piece_count(chunks);
  const int d = dim_to_cut(input, dim);
  if (input.size(d) == 0)
    return made_together("SplitWithSizesBackward0", split_evenly(input, chunks, d));
  return split(input, divide_rounding_up(input.size(d), chunks), d);
}

std::vector<Tensor> split_evenly(const Tensor& input, int64_t sections, int64_t dim) {
  const int d = dim_to_cut(input, dim);
  check_piece_count(sections);
  const int64_t size = input.size(d);
  return consecutive_pieces(input, d, sections, [&](int64_t i) {
    return size / sections + (i < size % sections ? 1 : 0);
  });
}

std::vector<Tensor> split_at(const Tensor& input, IntSpan indices, int64_t dim) {
  const int d = dim_to_cut(input, dim);
  return pieces(std::ssize(indices) + 1, [&](int64_t i) {
    const int64_t start = i == 0 ? 0 : indices[i - 1];
    const int64_t stop = i == std::ssize(indices) ? input.size(d) : indices[i];
    return slice(input, d, start, stop);
  });
}

std::vector<Tensor> unbind(const Tensor& input, int64_t dim) {
  const int d = wrap_real_dim(dim, input.rank());
  return made_together("UnbindBackward0",
                       pieces(input.size(d), [&](int64_t i) { return select(input, d, i); }));
}

std::vector<Tensor> untracked_pieces(std::vector<Tensor> views) {
  for (Tensor& piece : views) {
    const Tensor untracked = shallow_copy(piece, Counter::kOwn);
    if (autograd::Node* node = autograd::is_recording() ? autograd::grad_fn(piece) : nullptr) {
      node->name =
          node->name == "SplitBackward0" ? "UnsafeSplitBackward0" : "UnsafeSplitWithSizesBackward0";
      autograd::set_grad_fn(untracked, Ref(node));
    }
    piece = untracked;
  }
  return views;
}

std::vector<Tensor> split_axis_evenly(const Tensor& input, int64_t sections, Axis axis) {
  const int d = dim_of(input, axis);
  check_piece_count(sections);
  if (input.size(d) % sections != 0) {
    throw RuntimeError(
        "dim {} of size {} does not divide into {} equal pieces\ntensor_split allows "
        "uneven ones",
        d, input.size(d), sections);
  }
  return split_evenly(input, sections, d);
}

std::vector<Tensor> split_axis_at(const Tensor& input, IntSpan indices, Axis axis) {
  return split_at(input, indices, dim_of(input, axis));
}

}  // namespace tsh
