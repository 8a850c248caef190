#include "runtime/print/explain.h"

#include <fmt/core.h>

#include "runtime/core/advice.h"
#include "runtime/core/storage.h"
#include "runtime/core/stride_origin.h"
#include "runtime/geometry/view_layout.h"

namespace tsh {
namespace {

std::string why_forced(const Step::Facts& result, const Step::Facts& input) {
  if (result.device != input.device)
    return fmt::format("the input is on {}, not on {}", name_of(input.device),
                       name_of(result.device));
  if (result.dtype != input.dtype)
    return fmt::format("the input is {}, not {}", name_of(input.dtype), name_of(result.dtype));
  if (element_count(input.layout.sizes()) != element_count(result.layout.sizes())) return "";
  if (input.is_array) {
    return fmt::format("the input's strides {} do not allow a view in that order",
                       tuple_text(layout_as_shown(input).strides()));
  }
  if (std::string why = why_no_view(input.layout, result.layout.sizes()); !why.empty()) return why;
  if (input.signs.any() && result.layout == layout_like(input.layout))
    return "the input's storage holds other signs than it shows";
  // With sizes of 1, both can be contiguous.
  const std::string wanted = !is_contiguous(result.layout) ? "channels-last"
                             : is_contiguous(input.layout) ? tuple_text(result.layout.strides())
                                                           : "contiguous";
  return fmt::format("the input's strides {} are not {}", tuple_text(input.layout.strides()),
                     wanted);
}

// The dimensions of its source that kept a forced copy from being a view, or from being nothing.
std::optional<UnmergeableDims> unmergeable_dims(const Step& copy) {
  if (copy.facts.kind != StepKind::kForcedCopy || !copy.parent || copy.forgotten > 0)
    return std::nullopt;
  const Step::Facts& source = copy.parent->facts;
  const Layout& result = copy.facts.layout;
  const int64_t count = element_count(result.sizes());
  if (source.is_array || source.dtype != copy.facts.dtype || source.device != copy.facts.device ||
      count != element_count(source.layout.sizes()) || !is_contiguous(result))
    return std::nullopt;
  for (const DimVector& sizes : {DimVector(result.sizes()), DimVector{count}}) {
    const auto outcome = view_layout(source.layout, sizes);
    if (const auto* dims = std::get_if<UnmergeableDims>(&outcome)) return *dims;
  }
  return std::nullopt;
}

std::string operand_name(const HiddenCopy& copy) {
  if (copy.what == Copied::kOut) return "out=";
  const std::string code = code_of(*source_of(copy), copy.step->facts.site);
  return !code.empty() ? code : copy.what == Copied::kLeft ? "the left factor" : "the right factor";
}

std::string layout_text(const Layout& layout) {
  return fmt::format("sizes {}, strides {}{}", tuple_text(layout.sizes()),
                     tuple_text(layout.strides()),
                     layout.offset != 0 ? fmt::format(", offset {}", layout.offset) : "");
}

std::string why_unchanged(const Step::Facts& facts) {
  if (facts.no_op == NoOp::kContiguous) return "it was contiguous already";
  if (facts.no_op == NoOp::kNothingToMerge) return "there were no dimensions to merge";
  if (facts.no_op == NoOp::kResolved) return "that bit was not set";
  if (facts.no_op == NoOp::kSameSizes) return "the sizes were the same";
  return fmt::format("it was {} on {} already", name_of(facts.dtype), name_of(facts.device));
}

// What a view reads otherwise than the tensor that it was taken from.
std::string reading_text(const Step& view) {
  if (!view.parent || view.forgotten > 0) return "";
  const Step::Facts& facts = view.facts;
  const Step::Facts& before = view.parent->facts;
  std::string text =
      facts.dtype != before.dtype ? fmt::format(", as {}", name_of(facts.dtype)) : "";
  if (facts.signs == before.signs) return text;
  return text + "; " + (facts.signs.any() ? signs_text(facts.signs) : "it shows the stored signs");
}

}  // namespace

std::string signs_text(Signs signs) {
  return signs.conjugated
             ? "a lazy conjugate: the imaginary parts change sign on each read and write"
             : "a lazy negation: the elements change sign on each read and write";
}

std::string why_copied(const Step& step) {
  const Step::Facts& facts = step.facts;
  if (!is_copy(facts.kind)) return "";
  if (facts.kind == StepKind::kIndexedCopy)
    return "a mask, list or tensor as an index always copies";
  if (facts.kind != StepKind::kForcedCopy)
    return fmt::format("{} always copies", facts.operation.name);
  // The parent is not the copy's input if steps between the two have been forgotten.
  return step.parent && step.forgotten == 0 ? why_forced(facts, step.parent->facts) : "";
}

std::optional<Fact> cause_of_copy(const Step& step) {
  const std::optional<UnmergeableDims> dims = unmergeable_dims(step);
  if (!dims) return std::nullopt;
  return origin_of_strides(*step.parent, *dims).front();
}

const Step* source_of(const HiddenCopy& copy) {
  const Step* source = copy.step->parent.get();
  const bool is_modelled = source != nullptr && source->facts.storage_id == 0;
  return is_modelled ? source->parent.get() : source;
}

std::string brief_reason(const HiddenCopy& copy) {
  if (copy.what == Copied::kProduct)
    return "the left factor requires grad, so PyTorch computes the transposed product and copies "
           "that";
  const Step& step = *copy.step;
  const std::optional<UnmergeableDims> dims = unmergeable_dims(step);
  if (!dims) return why_copied(step);
  std::string cause = origin_of_strides(*step.parent, *dims).front().brief();
  if (copy.what != Copied::kInput) {
    return fmt::format("the {} dims of {} cannot merge: {}",
                       step.facts.layout.rank() == 2 ? "leading" : "batch", operand_name(copy),
                       cause);
  }
  if (why_no_view(step.parent->facts.layout, step.facts.layout.sizes()).empty()) return cause;
  return fmt::format("dims {} and {} cannot merge: {}", dims->outer, dims->inner, cause);
}

std::string describe_step(const Step& step) {
  const Step::Facts& facts = step.facts;
  const std::string storage = "storage " + storage_label(facts.storage_id);
  const std::string odd_strides =
      is_contiguous(facts.layout) ? "" : ", strides " + tuple_text(facts.layout.strides());
  switch (facts.kind) {
    case StepKind::kNew:
      return fmt::format("new {}{}", storage, odd_strides);
    case StepKind::kComputed:
      return fmt::format("computed into new {}{}{}", storage, odd_strides,
                         odd_strides.empty() ? "" : ", in its input's order");
    case StepKind::kCopy:
    case StepKind::kJoin:
    case StepKind::kClone:
    case StepKind::kIndexedCopy:
    case StepKind::kForcedCopy: {
      const std::string reason = why_copied(step);
      const std::optional<Fact> cause = cause_of_copy(step);
      return fmt::format("copied {} to {}{}{}{}{}", bytes_text(facts.storage_nbytes), storage,
                         odd_strides, reason.empty() ? "" : ": ", reason,
                         cause ? "; " + cause->brief() : "");
    }
    case StepKind::kView:
      return "view, " + layout_text(layout_as_shown(facts)) + reading_text(step);
    case StepKind::kAlias:
      return "alias with no _base; shares the storage and the version counter";
    case StepKind::kUntrackedAlias:
      if (facts.is_array)
        return "an array on the tensor's memory; no version counter sees a write through it";
      if (step.parent && step.parent->facts.is_array)
        return "a tensor on the array's memory; its version counter sees no write through the "
               "array";
      return "alias with no _base; shares the storage but not the version counter";
    case StepKind::kTakenOver:
      return "the gradient was kept where backward had computed it, without a copy";
    case StepKind::kUnchanged:
      return fmt::format("did nothing and returned the same tensor: {}", why_unchanged(facts));
    case StepKind::kRelayout:
      return "changed in place to " + layout_text(facts.layout);
    case StepKind::kMovedBuffer:
      return fmt::format("moved the buffer, as {} had to grow to {}; now {}", storage,
                         bytes_text(facts.storage_nbytes), layout_text(facts.layout));
    case StepKind::kRebound:
      break;
  }
  return fmt::format("pointed at {}, {}", storage, layout_text(facts.layout));
}

}  // namespace tsh
