#include "runtime/engine/accumulate.h"

#include "runtime/engine/strided_gradients.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"

namespace tsh::autograd {
namespace {

// PyTorch's clone_obey_contract is new_empty_strided and then copy_.
constexpr OpInfo kCopyWithStridesOfLeaf =
    for_any_dtype({.name = "backward", .counts_inner_writes = true});

// A new gradient has no past that would mean anything to the user.
Tensor fresh_copy(const Tensor& grad, Layout layout) {
  if (grad.is_sparse()) return clone(grad);
  Tensor copy = copy_as(grad, std::move(layout), grad.dtype());
  record_step(copy, StepKind::kNew, nullptr);
  return copy;
}

bool is_only_handle(const Tensor& tensor) {
  return !tensor.is_sparse() && tensor.impl().use_count() == 1;
}

bool has_strides_of(const Layout& own, const Layout& wanted) {
  if (own.rank() > wanted.rank()) return false;
  for (int d = 0; d < own.rank(); ++d) {
    if (own.size(d) == 1 ? own.stride(d) == 0 : own.stride(d) != wanted.stride(d)) return false;
  }
  return true;
}

}  // namespace

// A sparse tensor can be added to a dense one, but not the reverse.
Tensor sum_of(const Tensor& a, const Tensor& b) {
  return a.is_sparse() && !b.is_sparse() ? b + a : a + b;
}

bool is_private(const Tensor& tensor) {
  return is_only_handle(tensor) && tensor.storage().use_count() == 1;
}

Tensor as_first_grad(const Tensor& leaf, const Tensor& grad) {
  const bool follows_leaf = is_non_overlapping_and_dense(leaf.layout()) && !grad.is_sparse();
  Layout layout = follows_leaf ? Layout(leaf.layout(), 0) : contiguous_layout(grad.sizes());
  if (!is_only_handle(grad) ||
      !(follows_leaf ? has_strides_of(grad.layout(), layout) : is_contiguous(grad.layout()))) {
    if (!broadcasts_to(grad.sizes(), layout.sizes())) refuse_misfit(grad.sizes(), layout.sizes());
    if (!follows_leaf) return fresh_copy(grad, std::move(layout));
    OpScope op(kCopyWithStridesOfLeaf, {});
    return op.finish(copy_into(
        Tensor::allocate(layout, grad.dtype(), grad.device(), kernels::Contents::kAnything), grad));
  }
  if (!is_private(grad)) {
    Tensor alias = shallow_copy(grad, Counter::kShared);
    alias.provenance().facts.kind = StepKind::kTakenOver;
    return alias;
  }
  grad.storage().forget_writes();
  record_step(grad, StepKind::kNew, nullptr);
  return grad;
}

void add_to_leaf(const Tensor& leaf, const Tensor& grad) {
  State& state = state_of(leaf);
  if (!state.requires_grad) return;
  if (!state.grad) {
    state.replace_grad(grad);
  } else if (state.grad->is_sparse() && !grad.is_sparse()) {
    state.replace_grad(sum_of(*state.grad, grad));
  } else {
    add(*state.grad, grad, 1, Destination::in_place(*state.grad));
  }
}

Tensor retained_grad(const State& state, const Tensor& grad) {
  // A .grad of other sizes is from before the tensor was reshaped in place.
  if (!state.grad || !same(state.grad->sizes(), grad.sizes()))
    return fresh_copy(grad, contiguous_layout(grad.sizes()));
  const Tensor total = sum_of(*state.grad, grad);
  return fresh_copy(total, total.layout());
}

}  // namespace tsh::autograd
