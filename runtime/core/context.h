#pragma once

// All that the runtime keeps between calls, apart from tensors: where the caller's program is, its
// settings, and the hooks through which it follows the runtime. Any hook may be left empty.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/common/dtype.h"
#include "runtime/base/diagnostic.h"
#include "runtime/base/ref.h"
#include "runtime/base/site.h"
#include "runtime/core/device.h"

namespace tsh {

struct HiddenCopy;
struct Step;
struct WriteRecord;

// Something that PyTorch lets pass, but that is almost surely a mistake at the current site.
struct Warning {
  std::string_view tag;
  // Called only on demand, as a line in a loop is reported once.
  std::function<Diagnostic()> diagnose;
};

struct PrintOptions {
  int precision = 4;
  double threshold = 1000;  // With more elements than this, only the edges are shown.
  int64_t edge_items = 3;
  int64_t line_width = 80;
  std::optional<bool> scientific;  // Unset: chosen by the range of the values.
};

struct Context {
  // What is running now. Errors, warnings and provenance records are attributed to it.
  Site site;
  Callers callers;
  Operation operation;
  uint64_t call_count = 0;

  bool grad_enabled = true;  // What torch.no_grad and its kin switch.
  bool inference_mode = false;
  bool recording_paused = false;  // See autograd::Pause.
  // What a Python float becomes, and what integers are promoted to for sqrt or true division.
  Dtype default_float_dtype = Dtype::kFloat32;
  Device default_device = Device::kCpu;
  // The device that print leaves out. Unlike the default device, a script cannot change it.
  Device unprinted_device = Device::kCpu;
  bool stable_addresses = false;  // Shows reproducible stand-ins for pointers.
  // The operations have been run by PyTorch, and are only followed here. Messages say so.
  bool is_replay = false;
  PrintOptions print_options;

  // These three let a message quote the user's program. They give the code at a site; the variable
  // by which that code calls the tensor of a step, or ""; and the name through which a write at
  // that site reached the tensor.
  Quote (*quote_site)(Site site) = nullptr;
  std::function<std::string(const Step& step, Site site)> name_in_code;
  std::function<std::string(const Step& step, Site site)> describe_route;
  // For a tensor of a layer, which no line names: "fc.weight", "a view of fc.weight", or "".
  std::function<std::string(const Step& step)> name_attribute;

  // Called before anything is written, so a handler that throws leaves every tensor as it was.
  std::function<void(const Warning&)> on_warning;
  // Sees every write to an existing tensor, with even the offsets that are too many for the log.
  std::function<void(const WriteRecord&)> on_write;
  std::function<void(const HiddenCopy&)> on_hidden_copy;
  // Sees each cat that has made its own earlier result longer, and so copied all of that again.
  std::function<void(const Step&)> on_regrowth;
  // Lets a caller keep an index of tensors up to date without looking at them all. It is given:
  //
  //   a tensor's latest Step   before the tensor gets another, or its first autograd::State
  //   an autograd::State       before its .grad is replaced
  //   a Storage                when its buffer has moved
  std::function<void(const RefCounted&)> on_change;
};

inline Context context;

// Starts a call by the user. `name` is the operation as they wrote it, such as "add_", and must
// live until the process ends.
inline void begin_operation(std::string_view name) {
  context.operation = {name, ++context.call_count};
}

inline void warn(const Warning& warning) {
  if (context.on_warning) context.on_warning(warning);
}

inline void note_change(const RefCounted* changing) {
  if (context.on_change && changing != nullptr) context.on_change(*changing);
}

}  // namespace tsh
