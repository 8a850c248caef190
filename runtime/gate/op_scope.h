#pragma once

// An operation is a constant OpInfo, and each call of it is an OpScope:
//
//   constexpr OpInfo kFlip = {"flip", "FlipBackward0"};
//
//   OpScope op(kFlip, {&input}, into);
//   op.derive(0, {}, [=](const Backward& b) { return flip(b.grad, dims); });
//   return op.produce(result, [&](const WriteGate& gate) { … });
//
// The checks run in one order: sparse inputs and autograd when the scope opens, then the
// operation's own on its arguments, then the gate's on the destination. The operations that are
// called inside the scope are not recorded, and leave no base, version or logged write on a fresh
// result.

#include <array>
#include <initializer_list>

#include "runtime/base/error.h"
#include "runtime/gate/write_gate.h"
#include "runtime/graph/recorder.h"

namespace tsh {

enum class Gradient : uint8_t {
  kDerived,      // By the derivatives that the operation states.
  kForwarded,    // The same, but they only hand the gradient on, so it may be sparse.
  kInnerSteps,   // By those of the operations that it calls, which are recorded.
  kOnlyInPlace,  // As kDerived in place, where it overwrites a history, and else as kNone.
  kNone,         // The result never has a history, and an out= tensor may have one.
};

// What out= does about a tensor that requires grad.
enum class OutWithGrad : uint8_t { kRefuse, kRecordWithoutDerivative };

// The dtypes that an operation takes and gives. Each includes those before it.
enum class Takes : uint8_t { kBasic, kComplex, kAnyDtype };

struct OpInfo {
  std::string_view name;      // For messages, unless the caller has announced the user's spelling.
  std::string_view backward;  // PyTorch's node. Empty if it has no derivative.
  WritePolicy write;
  Gradient gradient = Gradient::kDerived;
  OutWithGrad out_with_grad = OutWithGrad::kRefuse;
  IfSparse if_sparse = IfSparse::kNotImplemented;
  bool counts_inner_writes = false;  // PyTorch's fresh result shows them in its version.
  Takes takes = Takes::kBasic;

  // For another overload of the operation.
  constexpr OpInfo with_backward(std::string_view node) const {
    OpInfo other = *this;
    other.backward = node;
    return other;
  }
};

// For an operation that only moves elements or views them, or that only adds them up.
constexpr OpInfo for_any_dtype(OpInfo info) {
  info.takes = Takes::kAnyDtype;
  return info;
}
constexpr OpInfo for_complex(OpInfo info) {
  info.takes = Takes::kComplex;
  return info;
}

class OpScope : public Recorder {
 public:
  // A null input is a number. In place, input 0 is the destination.
  [[gnu::always_inline]] OpScope(const OpInfo& info, TensorRefs inputs,
                                 const Destination& into = {})
      : info_(info), into_(into), tensors_(inputs) {
    bool is_plain = !into.is_out() && context.operation.call != 0;
    size_t count = 0;
    for (const Tensor* input : inputs) {
      if (input == nullptr) continue;
      if (inputs.size() <= few_.size()) few_[count++] = input;
      const TensorImpl& impl = input->impl();
      is_plain &= !impl.sparse && !is_extended(impl.dtype) && !impl.autograd &&
                  !(impl.base && impl.base->autograd);
    }
    if (inputs.size() <= few_.size()) tensors_ = {few_.data(), count};
    if (!is_plain) open(inputs);
  }
  [[gnu::always_inline]] OpScope(const OpInfo& info, std::initializer_list<const Tensor*> inputs,
                                 const Destination& into = {})
      : OpScope(info, std::span(inputs.begin(), inputs.size()), into) {}

  const Destination& into() const { return into_; }
  // The write that the gate is given by default. An operation may pass a changed copy instead.
  Write write() const { return {info_.write, {tensors_.data(), tensors_.size()}}; }

  // Each of these ends the call.

  template <typename Kernel>
  Tensor produce(const Result& result, const Write& write, Kernel kernel) {
    if (is_extended(result.dtype)) check_extended(result.dtype);
    return finish(tsh::produce(into_, result, write, kernel));
  }
  template <typename Kernel>
  Tensor produce(const Result& result, Kernel kernel) {
    return produce(result, write(), kernel);
  }
  template <typename Kernel>
  Tensor write_in_place(const Write& write, Kernel kernel) {
    return finish(tsh::write_in_place(into_.tensor(), write, kernel));
  }
  // Copies `values`, which other operations have computed, into `result`.
  Tensor store(const Tensor& values, const Result& result, const Write& write);
  // The same, but a fresh result is `values` itself.
  Tensor store(const Tensor& values, const Write& write);
  Tensor store(const Tensor& values) { return store(values, write()); }
  // A view of input 0, or in place that tensor with another layout.
  Tensor view(Layout&& layout) {
    if (!into_.is_fresh()) return relayout(std::move(layout));
    Tensor result = make_view(*tensors_[0], layout);
    if (records()) attach(result);
    return result;
  }
  // For a result that is fresh, or is the destination and has been written already.
  Tensor finish(Tensor result) {
    const TensorImpl& impl = result.impl();
    if (into_.is_fresh() && (impl.base || impl.sparse || impl.counter->version != 0))
      hide_inner_steps(result);
    if (records()) attach(result);
    return result;
  }

 private:
  // Names the call for as long as it lives, for a caller that announces none.
  struct Announcement {
    explicit Announcement(std::string_view name) { begin_operation(name); }
    Announcement(const Announcement&) = delete;
    ~Announcement() { context.operation = {}; }
  };

  void open(TensorRefs inputs);
  void check_extended(Dtype dtype) const;
  Tensor relayout(Layout&& layout);
  void hide_inner_steps(const Tensor& result) const;

  OpInfo info_;
  Destination into_;
  std::array<const Tensor*, 3> few_;  // A braced list dies before the scope does.
  TensorRefs tensors_;                // The inputs that are not numbers.
  uint64_t newest_outer_storage_ = Storage::newest_id();
  std::optional<Announcement> announcement_;
  std::optional<autograd::Pause> pause_;
};

// Whether a scope around a view of `input` would check and record nothing. Opening one is a quarter
// of making a view, so the commonest views ask first.
inline bool needs_no_scope(const Tensor& input, const Destination& into = {}) {
  return into.is_fresh() && context.operation.call != 0 && !input.is_sparse() &&
         !is_extended(input.dtype()) && !autograd::requires_grad(input);
}

// For an operation that has no kernel for `dtype`.
[[noreturn]] void refuse_dtype(Dtype dtype, std::string_view advice = "convert with .float()",
                               const ErrorClass& error = kNotImplementedError);

inline std::vector<const Tensor*> refs_to(std::span<const Tensor> tensors) {
  std::vector<const Tensor*> refs;
  refs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) refs.push_back(&tensor);
  return refs;
}

inline const Tensor* tensor_in(const Operand& operand) {
  return operand.is_tensor() ? &operand.tensor() : nullptr;
}

// The input of a conversion to `result`, for an OpScope. It is null for a conversion to integers or
// bools, which records no history.
inline const Tensor* if_floating(Dtype result, const Tensor& input) {
  return is_inexact(result) ? &input : nullptr;
}

}  // namespace tsh
