#include "interp/watch/hidden_copies.h"

#include <algorithm>
#include <array>

#include "runtime/print/explain.h"

namespace tsh::interp::watch {
namespace {

// These calls always copy, so the clone or _to_copy inside them is what the user asked for.
constexpr auto kAlwaysCopy =
    std::to_array<std::string_view>({"clone", "tensor", "new_tensor", "repeat_interleave"});

}  // namespace

bool is_hidden_copy(const Operator& op, const Call& call, const TensorFacts& result,
                    const Where& where) {
  if (op.result_kind == StepKind::kForcedCopy) return true;
  if (op.result_kind != StepKind::kClone || std::ranges::count(kAlwaysCopy, where.name) > 0)
    return false;
  const TensorFacts& source = call.arguments.at(0).facts;
  if (result.dtype != source.dtype || result.foreign_dtype != source.foreign_dtype ||
      result.device != source.device)
    return true;
  // contiguous() and the like pass a `memory_format`, and their copy has other strides. A clone
  // without both marks is taken to be deliberate.
  return call.detail != 0 && !same(result.layout.strides(), source.layout.strides());
}

void PendingCopies::add(const Tensor& copy, const Tensor& source) {
  Step& step = copy.provenance();
  if (step.facts.storage_nbytes == 0 || step.facts.kind != StepKind::kForcedCopy) return;
  // The call has broadcast or transposed its operand. record_step drops that inner step, but only
  // its strides explain the copy. A step with no storage is known to be the call's own.
  if (const Step& seen = source.provenance();
      step.parent && step.parent.get() != &seen && seen.facts.layout != step.parent->facts.layout) {
    step.parent = make_ref<Step>(seen.facts, step.parent);
    step.parent->facts.storage_id = 0;
  }
  copies_.push_back({Copied::kInput, Ref(&step)});
}

HiddenCopy* PendingCopies::copy_behind(const Tensor& tensor) {
  const auto found = std::ranges::find(copies_, tensor.storage().id(), [](const HiddenCopy& copy) {
    return copy.step->facts.storage_id;
  });
  return found != copies_.end() ? &*found : nullptr;
}

// The view's sizes are what the copy was made for.
void PendingCopies::note_view(const Tensor& view) {
  HiddenCopy* copy = copy_behind(view);
  if (copy != nullptr && copy->what == Copied::kInput && is_contiguous(view.layout()) &&
      view.provenance().facts.kind == StepKind::kForcedCopy)
    copy->step = Ref(&view.provenance());
}

void PendingCopies::note_product(const Tensor& left, const Tensor& right, const Tensor& product) {
  Ref<Branches> branches = make_ref<Branches>();
  for (const auto& [factor, what] : {std::pair(&left, Copied::kLeft), {&right, Copied::kRight}}) {
    HiddenCopy* copy = copy_behind(*factor);
    if (copy == nullptr || source_of(*copy) == nullptr) continue;
    copy->what = what;
    const Ref<Step> step = make_ref<Step>(copy->step->facts, as_branch(*copy->step->parent));
    branches->copies.push_back({what, step});
  }
  if (!branches->copies.empty()) set_branches(product, std::move(branches));
}

void PendingCopies::flush() {
  for (const HiddenCopy& copy : copies_) context.on_hidden_copy(copy);
  copies_.clear();
}

}  // namespace tsh::interp::watch
