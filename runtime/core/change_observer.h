#pragma once

#include <functional>

#include "runtime/core/ref.h"

namespace tsh {

// Lets a caller keep an index of tensors up to date without looking at them all. It is given:
//
//   a tensor's latest Step   before the tensor gets another, or its first autograd::State
//   an autograd::State       before its .grad is replaced
//   a Storage                when its buffer has moved
inline std::function<void(const RefCounted&)> change_observer;

inline void note_change(const RefCounted* changing) {
  if (change_observer && changing != nullptr) change_observer(*changing);
}

}  // namespace tsh
