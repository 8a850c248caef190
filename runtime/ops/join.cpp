#include "runtime/ops/join.h"

#include "runtime/alias/hazards.h"
#include "runtime/core/error.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reshape.h"
#include "runtime/sparse/ops.h"

namespace tsh {
namespace {

bool is_skipped(const Tensor& tensor) { return tensor.rank() == 1 && tensor.size(0) == 0; }

void require_some(TensorSpan tensors) {
  if (tensors.empty()) throw RuntimeError("{} needs at least one tensor", current_operation.name);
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

Tensor join(TensorSpan tensors, int64_t dim, const Destination& into, bool keeps_format) {
  if (tensors.empty()) throw ValueError("cat needs at least one tensor");
  std::vector<const Tensor*> inputs;
  Dtype dtype = Dtype::kBool;
  for (const Tensor& tensor : tensors) {
    if (tensor.rank() == 0) {
      throw RuntimeError(
          "the input at position {} is zero-dimensional, so it has no dimension to be joined "
          "along\nhelp: use stack, which adds one, or give it one with reshape(1)",
          inputs.size());
    }
    inputs.push_back(&tensor);
    dtype = promote_types(dtype, tensor.dtype());
  }
  if (tensors[0].is_sparse()) return sparse::cat(tensors, dim, into);
  const size_t model = std::ranges::find_if_not(tensors, is_skipped) - tensors.begin();
  const bool all_skipped = model == tensors.size();
  const int d = all_skipped ? 0 : wrap_dim(dim, tensors[model].rank());
  if (into.is_out() && !can_cast(dtype, into.tensor().dtype())) {
    throw TypeError("the inputs join as {}, which cannot be stored in an out= tensor of {}",
                    name_of(dtype), name_of(into.tensor().dtype()));
  }
  const DimVector sizes = all_skipped ? DimVector{0} : joined_sizes(tensors, model, d);
  const Layout layout =
      formatted_layout(sizes, keeps_format ? shared_format(tensors) : MemoryFormat::kContiguous);
  // Each input's gradient is its own stretch of the result's. No input is saved.
  Recorder recorder("CatBackward0", inputs, into);
  for (int64_t i = 0, start = 0; recorder && i < std::ssize(tensors); ++i) {
    if (is_skipped(tensors[i])) continue;
    recorder.derive(i, {}, [=](const Backward& b) { return narrow(b.grad, d, start, b.sizes[d]); });
    start += tensors[i].size(d);
  }

  const Write write = {Effect::kMixing, inputs,
                       all_skipped ? Refuses::kNothing : Refuses::kAnyOverlap};
  std::vector<Tensor> stand_ins;
  if (into.is_out() && same(into.tensor().sizes(), sizes)) {
    for (const Tensor* input : inputs) refuse_overlapping_input(into.tensor(), *input, write);
    stand_ins = without_harmless_overlaps(tensors, d, into.tensor());
    std::ranges::transform(stand_ins, inputs.begin(), [](const Tensor& tensor) { return &tensor; });
  }

  return recorder.finish(produce(into, {layout, dtype, common_device(inputs), StepKind::kCopy},
                                 write, [&](const WriteGate& gate) {
                                   Layout part = layout;
                                   for (size_t i = 0; i < tensors.size(); ++i) {
                                     if (tensors[i].numel() == 0) continue;
                                     part.sizes()[d] = tensors[i].size(d);
                                     copy_elements(gate.backend(), part_of(gate.output(), part),
                                                   gate.input(i));
                                     part.offset += part.size(d) * part.stride(d);
                                   }
                                 }));
}

}  // namespace

Tensor cat(TensorSpan tensors, int64_t dim, Destination into) {
  return join(tensors, dim, into, true);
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
  std::vector<const Tensor*> inputs;
  for (const Tensor& tensor : tensors) inputs.push_back(&tensor);
  Recorder recorder("StackBackward0", inputs, into);
  for (int64_t i = 0; i < std::ssize(tensors); ++i)
    recorder.derive(i, {}, [=](const Backward& b) { return select(b.grad, d, i); });
  // PyTorch joins along the existing dimension and splits it where it can, which keeps a
  // channels-last order that the inputs share.
  if (into.is_fresh() && d < tensors[0].rank()) {
    DimVector sizes = tensors[0].sizes().first(d);
    sizes.push_back(std::ssize(tensors));
    sizes.append(tensors[0].sizes().subspan(d));
    return recorder.finish(without_base(view(cat(tensors, d), sizes)));
  }
  for (const Tensor& tensor : tensors) {
    // The gate sees only the views below.
    if (into.is_out() && tensor.is(into.tensor()) && d < tensor.rank())
      refuse_overlapping_input(tensor, tensor, {Effect::kMixing, inputs, Refuses::kAnyOverlap});
  }
  const auto parts = each_of(tensors, [&](const Tensor& tensor) { return unsqueeze(tensor, d); });
  return recorder.finish(join(parts, d, into, d == tensors[0].rank()));
}

Tensor hstack(TensorSpan tensors, Destination into) {
  const auto parts = each_of(tensors, [](const Tensor& tensor) { return atleast(tensor, 1); });
  return cat(parts, parts[0].rank() == 1 ? 0 : 1, into);
}

Tensor vstack(TensorSpan tensors, Destination into) {
  return cat(each_of(tensors, [](const Tensor& tensor) { return atleast(tensor, 2); }), 0, into);
}

}  // namespace tsh
