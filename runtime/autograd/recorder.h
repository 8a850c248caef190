#pragma once

// How an operation states its derivative, beside its forward code:
//
//   Recorder recorder("TrilBackward0", {&input}, into);
//   recorder.derive(0, {}, [=](const Backward& b) { return tril(b.grad, diagonal); });
//   return recorder.finish(keep_triangle(input, diagonal, into));
//
// Unless an input requires a gradient, all of that does nothing. If one does, the operations that
// the forward code calls are not recorded themselves.

#include <algorithm>
#include <initializer_list>

#include "runtime/alias/write.h"
#include "runtime/autograd/graph.h"
#include "runtime/autograd/mode.h"

namespace tsh {

using autograd::Backward;
using autograd::kNoDerivative;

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

// Whether an operation on `inputs` is to be recorded. Refuses a write that autograd cannot follow.
// PyTorch does so before any other check, so call this ahead of those that precede the Recorder.
bool check_recording(std::span<const Tensor* const> inputs, const Destination& into);
inline bool check_recording(std::initializer_list<const Tensor*> inputs, const Destination& into) {
  return check_recording(std::span(inputs.begin(), inputs.size()), into);
}

// Likewise, it brings a view up to date, or refuses one that it cannot follow, even if the
// operation then fails.
inline void note_use(const Tensor& input) {
  if (input.impl().base && input.impl().base->autograd && autograd::is_recording())
    autograd::grad_fn(input);
}

class Recorder {
 public:
  // `name` is that of PyTorch's node. A null input is a number. In place, input 0 is the
  // destination.
  [[gnu::always_inline]] Recorder(std::string_view name, std::span<const Tensor* const> inputs,
                                  const Destination& into = {}) {
    bool involved = into.is_out();
    for (const Tensor* input : inputs)
      involved |= input != nullptr &&
                  (input->impl().autograd || (input->impl().base && input->impl().base->autograd));
    if (involved) start(name, inputs, into);
  }
  Recorder(std::string_view name, std::initializer_list<const Tensor*> inputs,
           const Destination& into = {})
      : Recorder(name, std::span(inputs.begin(), inputs.size()), into) {}

  explicit operator bool() const { return static_cast<bool>(node_); }
  // As in PyTorch, an only input counts even if no gradient can reach it, as with a no_grad view.
  bool needs(size_t input) const {
    return node_ && (node_->inputs[input].node || node_->inputs.size() == 1);
  }
  void rename(std::string_view name) {
    if (node_) node_->name = name;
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
      if (node_ && input != nullptr) turn_of(*input);
    }
  }

  // Call before the forward code. `saved` is kept only if this input needs its gradient. An input
  // that is given no derivative gets zeros.
  template <typename Function>
  void derive(size_t input, std::initializer_list<ToSave> saved, Function derivative) {
    if (needs(input)) add_derivative(input, {saved.begin(), saved.size()}, std::move(derivative));
  }
  void add_derivative(size_t input, std::span<const ToSave> saved, autograd::Derivative derivative);
  // For a view, whose elements would lie at `part` if the input were contiguous.
  void derive_view(Layout part);

  Tensor finish(Tensor result) {
    if (node_) attach(result);
    return result;
  }
  // In place, a view operation changes no element, so the history of a base stays as it is.
  Tensor finish_view(Tensor result) {
    written_ = nullptr;
    return finish(std::move(result));
  }

 private:
  struct ResultPlace {
    size_t input;
    size_t position;  // Among what is saved for that input.
    autograd::Use use;
  };

  void start(std::string_view name, std::span<const Tensor* const> inputs, const Destination& into);
  void attach(const Tensor& result);
  int turn_of(const Tensor& input);

  Ref<autograd::Node> node_;
  const Tensor* written_ = nullptr;
  std::vector<ResultPlace> result_places_;
  std::vector<Tensor> check_order_;
  std::optional<autograd::Pause> pause_;
};

inline const Tensor* tensor_in(const Operand& operand) {
  return operand.is_tensor() ? &operand.tensor() : nullptr;
}

// For the few operations whose out= PyTorch takes for a write in place that it cannot
// differentiate.
Recorder record_out(const Destination& into, std::span<const Tensor* const> inputs = {});

// The input of a conversion, as a Recorder is to see it: one to integers cuts the graph.
inline const Tensor* if_floating(Dtype result, const Tensor& input) {
  return is_floating(result) ? &input : nullptr;
}

// The derivative of an operation that passes its input on unchanged.
inline Tensor pass_through(const Backward& b) { return b.grad; }

}  // namespace tsh
