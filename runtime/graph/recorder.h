#pragma once

// Builds the node of one call. Unless start() was called, every member does nothing.

#include <initializer_list>

#include "runtime/graph/node.h"

namespace tsh {

using autograd::Backward;
using autograd::pass_through;

// Something for a derivative to find among Backward::saved.
struct ToSave {
  ToSave() = default;  // The operation's result.
  ToSave(const Tensor& input) : tensor(&input) {}
  ToSave(const Operand& input) : tensor(input.is_tensor() ? &input.tensor() : nullptr) {
    if (!input.is_tensor()) number = input.number();
  }

  const Tensor* tensor = nullptr;
  std::optional<Scalar> number;
  autograd::Use use = autograd::Use::kRead;
};

inline const ToSave kResult;

// For what PyTorch saves, and so refuses to see changed, although the derivative does not read it.
inline ToSave only_checked(ToSave saved) {
  saved.use = autograd::Use::kOnlyChecked;
  return saved;
}

class Recorder {
 public:
  bool records() const { return static_cast<bool>(node_); }
  // Whether that input needs a derivative. As in PyTorch, a single input always does, even a
  // no_grad view.
  bool needs(size_t input) const {
    return node_ && (node_->inputs[input].node || node_->inputs.size() == 1);
  }

  // For an operation whose node PyTorch names by its overload. Empty: it has no derivative.
  void rename(std::string_view name) {
    if (node_) set_name(name);
  }

  // For a view that reads its storage in another way. See Node::is_replayed.
  void mark_replayed() {
    if (node_) node_->is_replayed = true;
  }

  // Whether next_functions shows an input. By default it shows the tensors.
  void list(size_t input, bool is_listed) {
    if (node_) node_->inputs[input].is_listed = is_listed;
  }

  // PyTorch checks a node's saved inputs in the alphabetical order of its names for them, and the
  // error names the first that has changed. Call this before derive, unless that is the order in
  // which they are first saved.
  void check_in_order(std::initializer_list<const Tensor*> inputs) {
    for (const Tensor* input : inputs) {
      if (node_ && input != nullptr) check_position_of(*input);
    }
  }

  // Call before the forward code. `saved` is kept only if this input needs its gradient. An input
  // that is given no derivative gets zeros.
  template <typename Function>
  void derive(size_t input, std::initializer_list<ToSave> saved, Function derivative) {
    if (needs(input)) add_derivative(input, {saved.begin(), saved.size()}, std::move(derivative));
  }
  void add_derivative(size_t input, std::span<const ToSave> saved, autograd::Derivative derivative);
  // For a view, whose gradient the engine works out from the layouts.
  void derive_strided(autograd::StridedEdge edge);

 protected:
  // A null input is a number. `written` is input 0 if the operation works in place, or else null.
  void start(std::string_view name, autograd::Node::Kind kind,
             std::span<const Tensor* const> inputs, const Tensor* written);
  void attach(const Tensor& result);

  const Tensor* written_ = nullptr;

 private:
  struct ResultPlace {
    size_t input;
    size_t position;  // Among what is saved for that input.
    autograd::Use use;
  };

  void set_name(std::string_view name);
  int check_position_of(const Tensor& input);

  Ref<autograd::Node> node_;
  std::vector<ResultPlace> result_places_;
  std::vector<Tensor> check_order_;
  // The first few inputs, only to be compared with what is saved.
  std::array<const TensorImpl*, 6> inputs_;
  size_t input_count_ = 0;
};

}  // namespace tsh
