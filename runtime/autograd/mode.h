#pragma once

#include <utility>

namespace tsh::autograd {

// What torch.no_grad and its kin switch.
inline bool grad_enabled = true;

// While one lives, operations are parts of another that has its own derivative, or of a backward
// pass. Unlike no_grad, it leaves no mark on the views that are made meanwhile.
class Pause {
 public:
  Pause() : was_paused_(std::exchange(paused, true)) {}
  ~Pause() { paused = was_paused_; }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

  static inline bool paused = false;

 private:
  bool was_paused_;
};

inline bool is_recording() { return grad_enabled && !Pause::paused; }

}  // namespace tsh::autograd
