#pragma once

// The caller's own code, run in the middle of a backward pass. It may do anything, even start
// another.

#include <optional>
#include <vector>

#include "runtime/core/tensor.h"

namespace tsh::autograd {

// Sees a tensor's gradient before anything else does, and may give another in its place.
class Hook : public RefCounted {
 public:
  virtual std::optional<Tensor> call(const Tensor& grad) = 0;
};

struct Hooks final : RefCounted {
  std::vector<Ref<Hook>> all;
};

// One for each argument or each result of a call. Those that are no tensors have nothing.
using OptionalTensors = std::vector<std::optional<Tensor>>;

// The derivative of an autograd.Function: from the gradients of its results, those of its
// arguments.
class CustomBackward : public RefCounted {
 public:
  virtual OptionalTensors call(OptionalTensors grads) = 0;

  size_t output_count = 0;
};

}  // namespace tsh::autograd
