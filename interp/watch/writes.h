#pragma once

// Sends PyTorch's writes through the write gate.

#include <span>
#include <vector>

#include "interp/watch/operators.h"

namespace tsh::interp::watch {

// One destination of a call, with the arguments that go with it.
struct PlannedWrite {
  // `tensors` are the shadows of the call's arguments, and `position` is the destination's.
  PlannedWrite(const Operator& of, const Call& call, std::span<const Tensor> tensors,
               size_t position);

  enum class Verdict : uint8_t { kAccepted, kRefused };
  // Logs the write and warns of its hazards, or throws the gate's refusal.
  void replay(Verdict pytorch) const;

  const Operator& op;
  const Tensor& destination;
  std::vector<const Tensor*> inputs;  // The destination too, if it is read.
  int64_t diagonal;
};

}  // namespace tsh::interp::watch
