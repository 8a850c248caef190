#include "runtime/core/provenance.h"

#include <array>
#include <utility>

#include "runtime/core/context.h"
#include "runtime/core/tensor.h"

namespace tsh {
namespace {

// A chain that reaches kMaxDepth keeps its origin and its latest steps.
constexpr int kMaxDepth = 64;
constexpr int kKeptOldest = 8;
constexpr int kKeptNewest = 16;
constexpr int kKeptInBranch = 8;

Ref<Step> latest_steps(const Step& newest, int count) {
  const bool goes_on = newest.parent && count > 1;
  Ref<Step> copy =
      make_ref<Step>(newest.facts, goes_on ? latest_steps(*newest.parent, count - 1) : Ref<Step>());
  copy->forgotten = newest.forgotten;
  for (const Step* dropped = newest.parent.get(); !goes_on && dropped != nullptr;
       dropped = dropped->parent.get())
    copy->forgotten += 1 + dropped->forgotten;
  return copy;
}

[[gnu::noinline]] Ref<Step> without_middle(Step* newest) {
  std::array<const Step*, kKeptNewest> recent{};
  Step* step = newest;
  for (size_t i = recent.size(); i-- > 0; step = step->parent.get()) recent[i] = step;
  int64_t forgotten = 0;
  for (; step->depth > kKeptOldest; step = step->parent.get()) forgotten += 1 + step->forgotten;

  Ref<Step> chain(step);
  for (const Step* kept : recent) {
    chain = make_ref<Step>(kept->facts, chain);
    chain->forgotten = kept->forgotten + std::exchange(forgotten, 0);
    chain->branches = kept->branches;
    chain->has_branches = kept->has_branches;
  }
  return chain;
}

}  // namespace

Step::Step(Facts what, Ref<Step> previous)
    : facts(std::move(what)),
      parent(std::move(previous)),
      depth(parent ? parent->depth + 1 : 1),
      has_branches(parent && parent->has_branches) {}

Step::Step(const Tensor& tensor, StepKind kind, Step* previous)
    : facts{context.site,
            context.operation,
            tensor.layout(),
            tensor.storage().id(),
            tensor.storage().nbytes(),
            tensor.dtype(),
            tensor.device(),
            kind,
            tensor.signs()},
      parent(previous),
      depth(previous != nullptr ? previous->depth + 1 : 1),
      has_branches(previous != nullptr && previous->has_branches) {}

Layout layout_as_shown(const Step::Facts& facts) {
  Layout layout = facts.layout;
  for (int d = 0; d < layout.rank(); ++d) {
    if (!facts.reversed[d]) continue;
    if (!layout.empty()) layout.offset += (layout.size(d) - 1) * layout.stride(d);
    layout.strides()[d] *= -1;
  }
  return layout;
}

DimVector index_as_shown(const Step::Facts& facts, IntSpan index) {
  DimVector shown = index;
  for (size_t d = 0; d < shown.size(); ++d) {
    if (facts.reversed[d]) shown[d] = facts.layout.sizes()[d] - 1 - shown[d];
  }
  return shown;
}

Ref<Step> as_branch(Step& step) {
  return step.has_branches ? latest_steps(step, kKeptInBranch) : Ref(&step);
}

void set_branches(const Tensor& result, Ref<Branches> branches) {
  Step& step = *result.impl().provenance;
  step.has_branches = true;
  step.branches = std::move(branches);
}

void note_if_hidden_copy(const Tensor& result) {
  const Step::Facts& facts = result.provenance().facts;
  if (facts.kind == StepKind::kForcedCopy && facts.operation.call == context.operation.call &&
      facts.storage_nbytes > 0 && context.on_hidden_copy)
    context.on_hidden_copy({Copied::kInput, result.impl().provenance});
}

[[gnu::flatten]] void record_step(const Tensor& tensor, StepKind kind, const Tensor* source) {
  note_change(tensor.impl().provenance.get());
  if (source != nullptr && source->provenance().depth >= kMaxDepth) {
    note_change(&source->provenance());
    source->impl().provenance = without_middle(source->impl().provenance.get());
  }
  Step* parent = source != nullptr ? source->impl().provenance.get() : nullptr;
  // The user made one call, so its inner steps become one. A view of an inner copy is a copy.
  const uint64_t call = context.operation.call;
  if (parent != nullptr && call != 0 && parent->facts.operation.call == call) {
    const StepKind inner = parent->facts.kind;
    if (inner == StepKind::kNew || (makes_storage(inner) && !makes_storage(kind))) kind = inner;
    Ref branches(static_cast<Branches*>(parent->branches.get()));
    tensor.impl().provenance = make_ref<Step>(tensor, kind, parent->parent.get());
    if (branches) set_branches(tensor, std::move(branches));
    return;
  }
  tensor.impl().provenance = make_ref<Step>(tensor, kind, parent);
}

Step& step_as_passed(const Tensor& input) {
  Step& step = *input.impl().provenance;
  const bool own_making = step.facts.kind == StepKind::kView && context.operation.call != 0 &&
                          step.facts.operation.call == context.operation.call;
  // A view of what the operation itself made from nothing, as of a saved tensor, has no parent.
  return own_making && step.parent ? *step.parent : step;
}

Step* origin_of_storage(const Tensor& tensor) {
  for (Step* step = tensor.impl().provenance.get();
       step != nullptr && step->facts.storage_id == tensor.storage().id();
       step = step->parent.get()) {
    if (makes_storage(step->facts.kind)) return step;
  }
  return nullptr;
}

Tensor unchanged(const Tensor& tensor, NoOp why) {
  const Step::Facts& last = tensor.provenance().facts;
  if (last.kind == StepKind::kUnchanged && last.site == context.site) return tensor;
  record_step(tensor, StepKind::kUnchanged, &tensor);
  tensor.impl().provenance->facts.no_op = why;
  return tensor;
}

}  // namespace tsh
