#pragma once

// What the recorder reports. A record is a line: a JSON object, whose "is" gives its kind, or for
// the frequent kinds, words between spaces:
//
//   op OPERATOR WHERE PHASE SEQUENCE DETAIL {PARAMETER TENSOR}    a call that has succeeded
//   free STORAGE DEVICE
//   skip                                                          a call that was not understood
//   compiled                                                      a call of compiled code
//
// A TENSOR is "-" if it has no strides, and else
//
//   ADDRESS STORAGE DEVICE NBYTES VERSION IS_PARAMETER OFFSET DTYPE ELEMENT_SIZE RANK SIZES STRIDES
//
// Recorder and replay are built into one program, so the format has no version.

#include <nlohmann/json_fwd.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/device.h"
#include "runtime/geometry/layout.h"

namespace tsh::interp::watch {

using Record = nlohmann::json;

// Whatever reads a record throws if it is malformed.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(line) {}

  bool empty() const { return rest_.empty(); }
  bool starts_with(char first) const { return rest_.starts_with(first); }
  std::string_view next();

  template <typename Integer>
  Integer number() {
    const std::string_view word = next();
    Integer value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size())
      throw ValueError("'{}' is not a number", word);
    return value;
  }

 private:
  std::string_view rest_;
};

// A tensor as PyTorch has it.
struct TensorFacts {
  uint64_t address;   // Of its TensorImpl. Once that is freed, another tensor may get it.
  uint64_t storage;   // Never reused.
  Device device;      // Every accelerator counts as kCuda.
  int64_t nbytes;     // Of the storage.
  int64_t version;    // From before the call, even if that writes to it.
  bool is_parameter;  // A leaf that requires grad.
  // A dtype that the runtime lacks has a stand-in with the same footprint: one of its size.
  Layout layout;
  Dtype dtype;
  std::string_view foreign_dtype;  // The name of such a dtype, or else empty.
};

TensorFacts read_tensor(Words& words);
// Splits each element into `parts`, along a new last dimension.
void split_elements(Layout& layout, int64_t parts);

enum class Phase : uint8_t {
  kForward,
  kFunction,  // In the forward method of a torch.autograd.Function.
  kBackward,
};

// One of PyTorch's own operations, of which the user's call may make several.
struct Call {
  static constexpr int kResult = -1;

  struct Argument {
    int parameter;  // Counts the operator's tensor parameters. A list gives several arguments.
    TensorFacts facts;
  };

  int operator_number;
  int where;
  Phase phase;
  // In backward, the sequence number of the running node. Before, how many nodes have been made.
  uint64_t sequence;
  int64_t detail;  // `diagonal`, the bits of `output_mask`, or whether `memory_format` names one.
  std::vector<Argument> arguments;
  std::vector<TensorFacts> results;  // Without those that it wrote to.
  bool is_whole = true;              // None of its tensors has been left out.
};

// Reads what follows "op".
Call read_call(Words& words);

}  // namespace tsh::interp::watch
