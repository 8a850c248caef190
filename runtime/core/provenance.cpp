#include "runtime/core/provenance.h"

#include <array>
#include <utility>

#include "runtime/core/context.h"
#include "runtime/core/tensor.h"

namespace tsh {
namespace {

// A chain that reaches Step::kMaxDepth keeps its origin and its latest steps.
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

Ref<Step> without_middle(Step* newest) {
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

[[gnu::noinline]] void shorten_chain(const Tensor& tensor) {
  note_change(&tensor.provenance());
  tensor.impl().provenance.set(without_middle(&tensor.provenance()));
}

}  // namespace

[[gnu::flatten, gnu::noinline]] void Provenance::build(const Tensor& owner) {
  const auto describe = [&] {
    return Step::Facts{.site = site_,
                       .operation = operation_,
                       .layout = owner.layout(),
                       .storage_id = owner.storage().id(),
                       .storage_nbytes = storage_nbytes_,
                       .dtype = owner.dtype(),
                       .device = owner.device(),
                       .kind = kind_,
                       .signs = owner.signs(),
                       .method = method_};
  };
  step_ = make_ref<Step>(describe, std::move(step_));
  is_deferred_ = false;
}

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
  Step& step = result.provenance();
  step.has_branches = true;
  step.branches = std::move(branches);
}

void note_if_hidden_copy(const Tensor& result) {
  if (result.impl().provenance.kind() != StepKind::kForcedCopy || !context.on_hidden_copy) return;
  Step& step = result.provenance();
  if (step.facts.operation.call == context.operation.call && step.facts.storage_nbytes > 0)
    context.on_hidden_copy({Copied::kInput, Ref(&step)});
}

void note_if_regrown(const Tensor& result) {
  const Step& step = result.provenance();
  const Step* source = step.parent.get();
  while (source != nullptr && !makes_storage(source->facts.kind)) source = source->parent.get();
  if (source != nullptr && source->facts.kind == StepKind::kJoin &&
      source->facts.site == step.facts.site &&
      source->facts.storage_nbytes < step.facts.storage_nbytes && context.on_regrowth)
    context.on_regrowth(step);
}

[[gnu::flatten]] Ref<Step> step_after(const Tensor* source, StepKind kind, const Tensor& tensor,
                                      const Layout& layout) {
  if (source != nullptr && source->provenance().depth >= Step::kMaxDepth) shorten_chain(*source);
  Step* parent = source != nullptr ? &source->provenance() : nullptr;
  // The user made one call, so its inner steps are merged into one. If an inner step made a
  // storage, the merged step keeps that kind: a view of an inner copy is a copy to the user.
  const Step* inner = parent != nullptr && parent->is_of_current_call() ? parent : nullptr;
  if (inner != nullptr) {
    const StepKind made = inner->facts.kind;
    if (made == StepKind::kNew || (makes_storage(made) && !makes_storage(kind))) kind = made;
    parent = inner->parent.get();
  }
  const auto describe = [&] {
    return Step::Facts{
        context.site,   context.operation, layout, tensor.storage().id(), tensor.storage().nbytes(),
        tensor.dtype(), tensor.device(),   kind,   tensor.signs()};
  };
  Ref<Step> step = make_ref<Step>(describe, Ref(parent));
  if (inner != nullptr && inner->branches) {
    step->branches = inner->branches;
    step->has_branches = true;
  }
  return step;
}

void record_step(const Tensor& tensor, StepKind kind, const Tensor* source) {
  note_change(tensor.impl().provenance.step_if_built());
  tensor.impl().provenance.set(step_after(source, kind, tensor, tensor.layout()));
}

Step& step_as_passed(const Tensor& input) {
  Step& step = input.provenance();
  const bool is_inner_view = step.facts.kind == StepKind::kView && step.is_of_current_call();
  // A view of what the operation itself made from nothing, as of a saved tensor, has no parent.
  return is_inner_view && step.parent ? *step.parent : step;
}

Step* origin_of_storage(const Tensor& tensor) {
  for (Step* step = &tensor.provenance();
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
  tensor.provenance().facts.no_op = why;
  return tensor;
}

}  // namespace tsh
