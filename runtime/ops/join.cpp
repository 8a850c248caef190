#include "runtime/ops/join.h"

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh {
namespace {

constexpr WritePolicy kJoinWrite = {.refuses = Refuses::kAnyOverlap,
                                    .out_dtype = OutDtype::kCastable};
constexpr OpInfo kCat = for_any_dtype({"cat", "CatBackward0", kJoinWrite});
constexpr OpInfo kStack = for_any_dtype({.name = "stack",
                                         .backward = "StackBackward0",
                                         .write = kJoinWrite,
                                         .if_sparse = IfSparse::kLeftOut});

// For backward compatibility, PyTorch lets a tensor of sizes (0,) join any others.
bool is_skipped(const Tensor& tensor) { return tensor.rank() == 1 && tensor.size(0) == 0; }

void require_some(TensorSpan tensors) {
  if (tensors.empty()) throw RuntimeError("{} needs at least one tensor", context.operation.name);
}

template <typename Change>
std::vector<Tensor> each_of(TensorSpan tensors, Change change) {
  require_some(tensors);
  std::vector<Tensor> changed;
  changed.reserve(tensors.size());
  for (const Tensor& tensor : tensors) changed.push_back(change(tensor));
  return changed;
}

// Checks every input that is not skipped against the one at `model`.
DimVector joined_sizes(TensorSpan tensors, size_t model, int dim) {
  const Tensor& first = tensors[model];
  DimVector sizes = first.sizes();
  for (size_t i = model + 1; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (is_skipped(tensor)) continue;
    if (tensor.rank() != first.rank()) {
      throw RuntimeError(
          "input {} is {}-d, of sizes {}, but input {} is {}-d, of sizes {}\nhelp: add the missing "
          "dimensions with unsqueeze",
          i, tensor.rank(), tuple_text(tensor.sizes()), model, first.rank(),
          tuple_text(first.sizes()));
    }
    for (int d = 0; d < first.rank(); ++d) {
      if (d == dim || tensor.size(d) == first.size(d)) continue;
      throw RuntimeError(
          "input {} has size {} in dim {}, but input {} has size {}\n"
          "sizes {} and {} may differ only in dim {}, along which they are joined",
          i, tensor.size(d), d, model, first.size(d), tuple_text(tensor.sizes()),
          tuple_text(first.sizes()), dim);
    }
    sizes[dim] = checked_add(sizes[dim], tensor.size(dim));
  }
  return sizes;
}

MemoryFormat shared_format(TensorSpan tensors) {
  const MemoryFormat format = suggested_format(tensors[0].layout());
  const bool shared = std::ranges::all_of(
      tensors, [&](const Tensor& tensor) { return suggested_format(tensor.layout()) == format; });
  return shared ? format : MemoryFormat::kContiguous;
}

// The gate takes any overlap of a join for a hazard. But an input may meet `out` only where it is
// copied onto itself, as in cat([x[:, :2], y], 1, out=x); a snapshot stands in for such a one.
std::vector<Tensor> without_harmless_overlaps(TensorSpan tensors, int dim, const Tensor& out) {
  const auto part = [&](int64_t start, int64_t stop) {
    return narrow(out, dim, start, stop - start);
  };
  int64_t stop = 0;
  return each_of(tensors, [&](const Tensor& tensor) {
    if (is_skipped(tensor)) return tensor;
    const int64_t start = std::exchange(stop, stop + tensor.size(dim));
    if (!tensor.shares_storage(out)) return tensor;
    const Footprint read = tensor.footprint();
    const bool harmless =
        find_overlap(part(0, start).footprint(), read).answer == Answer::kNo &&
        find_overlap(part(stop, out.size(dim)).footprint(), read).answer == Answer::kNo &&
        find_overlap_across_indices(part(start, stop).footprint(), read).answer == Answer::kNo;
    return harmless ? snapshot(tensor) : tensor;
  });
}

void note_joined(const Tensor& result, TensorSpan others) {
  constexpr size_t kMostFollowed = 3;
  Ref<Branches> branches = make_ref<Branches>();
  for (const Tensor& other : others.first(std::min(others.size(), kMostFollowed))) {
    Step& step = step_as_passed(other);
    // Another operation is joining what it has just made.
    if (step.facts.operation.call == context.operation.call) return;
    branches->joined.push_back(as_branch(step));
  }
  branches->unlisted = others.size() - branches->joined.size();
  set_branches(result, std::move(branches));
}

// Copies `tensors`, which are the inputs of `op` or views of them, side by side.
Tensor join(OpScope& op, TensorSpan tensors, int dim, bool keeps_format) {
  const Destination& into = op.into();
  Dtype dtype = tensors.front().dtype();
  for (const Tensor& tensor : tensors) dtype = promote_types(dtype, tensor.dtype());
  if (into.is_out() && !can_cast(dtype, into.tensor().dtype())) {
    throw TypeError("the inputs join as {}, which cannot be stored in an out= tensor of {}",
                    name_of(dtype), name_of(into.tensor().dtype()));
  }
  const size_t model = std::ranges::find_if_not(tensors, is_skipped) - tensors.begin();
  const DimVector sizes =
      model == tensors.size() ? DimVector{0} : joined_sizes(tensors, model, dim);
  const Layout layout =
      formatted_layout(sizes, keeps_format ? shared_format(tensors) : MemoryFormat::kContiguous);

  const bool keeps_sizes = into.is_out() && same(into.tensor().sizes(), sizes);
  const std::vector<Tensor> stand_ins =
      keeps_sizes ? without_harmless_overlaps(tensors, dim, into.tensor()) : std::vector<Tensor>();
  const std::vector<const Tensor*> inputs = refs_to(keeps_sizes ? stand_ins : tensors);
  Write write = op.write();
  write.inputs = inputs;
  if (model == tensors.size()) write.refuses = Refuses::kNothing;
  const auto copy_each = [&](const WriteGate& gate) {
    Layout part = layout;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].numel() == 0) continue;
      part.sizes()[dim] = tensors[i].size(dim);
      copy_elements(gate.backend(), part_of(gate.output(), part), gate.input(i));
      part.offset += part.size(dim) * part.stride(dim);
    }
  };
  Tensor result =
      op.produce({layout, dtype, common_device(inputs), StepKind::kJoin}, write, copy_each);
  if (!into.is_fresh() || tensors.size() == 1) return result;
  note_joined(result, tensors.subspan(1));
  note_if_regrown(result);
  return result;
}

}  // namespace

Tensor cat(TensorSpan tensors, int64_t dim, Destination into) {
  if (tensors.empty()) throw ValueError("cat needs at least one tensor");
  if (const auto scalar = std::ranges::find(tensors, 0, &Tensor::rank); scalar != tensors.end()) {
    throw RuntimeError(
        "the input at position {} is zero-dimensional, so it has no dimension to be joined "
        "along\nhelp: use stack, which adds one, or give it one with reshape(1)",
        scalar - tensors.begin());
  }
  if (tensors[0].is_sparse()) return sparse::cat(tensors, dim, into);
  const std::vector<const Tensor*> inputs = refs_to(tensors);
  OpScope op(kCat, inputs, into);
  const auto model = std::ranges::find_if_not(tensors, is_skipped);
  const int d = model == tensors.end() ? 0 : wrap_dim(dim, model->rank());
  // Each input's gradient is its own stretch of the result's. No input is saved.
  for (int64_t i = 0, start = 0; op.records() && i < std::ssize(tensors); ++i) {
    if (is_skipped(tensors[i]) || d >= tensors[i].rank()) continue;
    op.derive(i, {}, [=](const Backward& b) { return narrow(b.grad, d, start, b.sizes[d]); });
    start = checked_add(start, tensors[i].size(d));
  }
  return join(op, tensors, d, true);
}

Tensor stack(TensorSpan tensors, int64_t dim, Destination into) {
  require_some(tensors);
  const int d = wrap_dim(dim, tensors[0].rank() + 1);
  for (size_t i = 1; i < tensors.size(); ++i) {
    if (same(tensors[i].sizes(), tensors[0].sizes())) continue;
    throw RuntimeError(
        "stack needs equal sizes, but input {} has {} and input 0 has {}\ncat joins "
        "along a dimension that exists, where sizes may differ",
        i, tuple_text(tensors[i].sizes()), tuple_text(tensors[0].sizes()));
  }
  const std::vector<const Tensor*> inputs = refs_to(tensors);
  OpScope op(kStack, inputs, into);
  for (int64_t i = 0; i < std::ssize(tensors); ++i)
    op.derive(i, {}, [=](const Backward& b) { return select(b.grad, d, i); });
  // PyTorch joins along the existing dimension and splits it where it can, which keeps a
  // channels-last order that the inputs share.
  if (into.is_fresh() && d < tensors[0].rank()) {
    DimVector sizes = tensors[0].sizes().first(d);
    sizes.push_back(std::ssize(tensors));
    sizes.append(tensors[0].sizes().subspan(d));
    return op.finish(view(cat(tensors, d), sizes));
  }
  const auto parts = each_of(tensors, [&](const Tensor& tensor) { return unsqueeze(tensor, d); });
  return join(op, parts, d, d == tensors[0].rank());
}

Tensor hstack(TensorSpan tensors, Destination into) {
  const auto parts = each_of(tensors, [](const Tensor& tensor) { return atleast(tensor, 1); });
  return cat(parts, parts[0].rank() == 1 ? 0 : 1, into);
}

Tensor vstack(TensorSpan tensors, Destination into) {
  return cat(each_of(tensors, [](const Tensor& tensor) { return atleast(tensor, 2); }), 0, into);
}

Tensor dstack(TensorSpan tensors, Destination into) {
  return cat(each_of(tensors, [](const Tensor& tensor) { return atleast(tensor, 3); }), 2, into);
}

Tensor column_stack(TensorSpan tensors, Destination into) {
  const auto as_column = [](const Tensor& tensor) {
    return tensor.rank() > 1 ? tensor : reshape(tensor, DimVector{tensor.numel(), 1});
  };
  return cat(each_of(tensors, as_column), 1, into);
}

}  // namespace tsh
