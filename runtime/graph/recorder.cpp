#include "runtime/graph/recorder.h"

#include "runtime/base/error.h"
#include "runtime/core/transfer.h"

namespace tsh {

using autograd::Node;
using autograd::Role;
using autograd::SavedTensor;

void Recorder::start(std::string_view name, Node::Kind kind, std::span<const Tensor* const> inputs,
                     const Tensor* written) {
  written_ = written;
  input_count_ = std::min(inputs.size(), inputs_.size());
  for (size_t i = 0; i < input_count_; ++i)
    inputs_[i] = inputs[i] != nullptr ? &inputs[i]->impl() : nullptr;
  std::vector<Node::Input> edges(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    edges[i].is_listed = inputs[i] != nullptr;
    if (inputs[i] == nullptr) continue;
    edges[i].node = autograd::node_for_input(*inputs[i]);
    if (inputs[i]->is_sparse()) check_position_of(*inputs[i]);
  }
  node_ = make_ref<Node>(name, std::move(edges));
  node_->kind = kind;
  set_name(name);
}

void Recorder::set_name(std::string_view name) {
  node_->name = name.empty() ? "NotImplemented" : name;
  if (name.empty()) node_->kind = Node::Kind::kNoDerivative;
}

void Recorder::add_derivative(size_t input, std::span<const ToSave> saved,
                              autograd::Derivative derivative) {
  Node::Input& edge = node_->inputs[input];
  edge.derivative = std::move(derivative);
  for (const auto& [tensor, number, use] : saved) {
    if (tensor == nullptr) {
      if (!number) result_places_.push_back({input, edge.saved.size(), use});
      edge.saved.emplace_back(number.value_or(Scalar()));
    } else {
      // The write is about to destroy the values that its own derivative needs. As in PyTorch,
      // only input 0 is rescued, so `y *= y` fails in backward.
      const bool is_overwritten = tensor == written_;
      Ref kept =
          make_ref<SavedTensor>(is_overwritten ? snapshot(*tensor) : *tensor, *node_,
                                autograd::role_of_input(*tensor), use, check_position_of(*tensor));
      for (size_t i = 0; i < input_count_; ++i)
        kept->inputs |= inputs_[i] == &tensor->impl() ? 1U << i : 0;
      edge.saved.emplace_back(std::move(kept));
    }
  }
}

int Recorder::check_position_of(const Tensor& input) {
  // A sparse tensor is saved as its parts, which share its counter.
  const auto stands_for_input = [&](const Tensor& known) {
    return known.is(input) || (known.is_sparse() && known.impl().counter == input.impl().counter);
  };
  const auto check_position =
      std::ranges::find_if(check_order_, stands_for_input) - check_order_.begin();
  if (check_position == std::ssize(check_order_)) check_order_.push_back(input);
  return static_cast<int>(check_position);
}

void Recorder::derive_strided(autograd::StridedEdge edge) {
  if (needs(0)) node_->inputs[0].strided = std::make_unique<autograd::StridedEdge>(std::move(edge));
}

void Recorder::attach(const Tensor& result) {
  // As in PyTorch, a write in place escapes this check, and backward refuses instead.
  if (!is_inexact(result.dtype()) && written_ == nullptr) {
    throw RuntimeError(
        "{} would give {}, which can have no gradient, from a tensor that requires one\nhelp: "
        ".detach() that tensor first",
        node_->operation, name_of(result.dtype()));
  }
  const Role role = written_ != nullptr ? Role::kResultInPlace : Role::kResult;
  const auto last_position = static_cast<int>(check_order_.size());
  for (const auto& [input, position, use] : result_places_) {
    node_->inputs[input].saved[position] =
        make_ref<SavedTensor>(result, *node_, role, use, last_position);
  }
  if (written_ != nullptr) {
    autograd::rebase(result, std::move(node_));
  } else {
    autograd::set_grad_fn(result, std::move(node_));
  }
}

}  // namespace tsh
