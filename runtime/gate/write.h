#pragma once

// How an operation describes a write to the gate.

#include <cstdint>
#include <span>

#include "runtime/core/tensor.h"
#include "runtime/gate/stores.h"

namespace tsh {

// Where an operation puts its result. It borrows the tensor for the call.
class Destination {
 public:
  Destination() = default;  // A fresh tensor.
  static Destination in_place(const Tensor& tensor) { return {tensor, false}; }
  // Resized if its sizes are not the result's.
  static Destination out(const Tensor& tensor) { return {tensor, true}; }

  bool is_fresh() const { return word_ == 0; }
  bool is_in_place() const { return !is_fresh() && !is_out(); }
  bool is_out() const { return (word_ & 1) != 0; }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const Tensor& tensor() const { return *reinterpret_cast<const Tensor*>(word_ & ~uintptr_t{1}); }

 private:
  Destination(const Tensor& tensor, bool out)
      : word_(reinterpret_cast<uintptr_t>(&tensor) | (out ? 1 : 0)) {}

  // The tensor's address, with the lowest bit set for out=. Copying two fields that were just
  // stored apart would stall every call.
  uintptr_t word_ = 0;
};

// For an operation that gives values and their indices.
struct DestinationPair {
  Destination values;
  Destination indices;
};

// What an operation would return if it made a fresh tensor.
struct Result {
  Layout layout;
  Dtype dtype;
  Device device;
  StepKind kind = StepKind::kComputed;
};

// How the stored values come from the inputs, which decides what an overlap can spoil.
enum class Effect : uint8_t {
  kConstant,    // One value, whatever the inputs hold.
  kCopy,        // The input's element of the same index.
  kIdempotent,  // As kPointwise, but doing it twice is doing it once: abs_, clamp_.
  kPointwise,   // Computed from the inputs' elements of the same index.
  kRandom,      // A value of its own for each index.
  kMixing,      // Computed from any of the inputs' elements: products, reductions, cat.
};

// The overlaps with an input that PyTorch raises on, provided that both tensors are dense.
enum class Refuses : uint8_t { kNothing, kPartialOverlap, kAnyOverlap };

// Which dtypes an existing destination may have.
enum class OutDtype : uint8_t { kSame, kCastable };

// The argument that PyTorch has finished reading before it writes, so that it may be the
// destination too, as in x.cumsum_(0).
enum class MayBeOutput : uint8_t { kNone, kFirst, kLast };

// What is the same for every write of one operation.
struct WritePolicy {
  Effect effect = Effect::kMixing;
  Refuses refuses = Refuses::kPartialOverlap;
  OutDtype out_dtype = OutDtype::kSame;
  MayBeOutput may_be_output = MayBeOutput::kNone;
  bool allows_expanded = false;  // PyTorch refuses most writes through a stride of 0.
  // PyTorch checks out= as it was given, and not as it is once resized. Always so unless kMixing.
  bool checks_before_resizing = false;
  bool on_host = false;  // The values can be made on the host only.
  // Every element of every argument counts for the result, so an unwritten one gets a warning.
  bool uses_every_element = false;
};

using TensorRefs = std::span<const Tensor* const>;

struct Write : WritePolicy {
  // What PyTorch's kernel reads while it writes. An overlap with one of these gets a warning.
  TensorRefs inputs;
  // The tensors as the user passed them, which `refuses` is about. The inputs may be views or
  // converted copies of them.
  TensorRefs arguments = inputs;
  size_t index_count = 0;  // So many of the last arguments are indices or masks.
  Stores stores;
  const ZeroedTriangle* zeroes = nullptr;  // These indices get 0, whatever the inputs hold.
};

}  // namespace tsh
