#pragma once

// How each tensor came to be. Records are small, keep no storage alive and hold no text, and a
// chain of them has a bounded length, so a loop of any length runs in constant memory.

#include <cstdint>

#include "runtime/base/ref.h"
#include "runtime/core/context.h"
#include "runtime/geometry/layout.h"

namespace tsh {

class Tensor;

enum class StepKind : uint8_t {
  // The result has a new storage.
  kNew,          // Made from nothing.
  kComputed,     // New values, computed from the parent's.
  kCopy,         // The parent's values, by an operation that always copies.
  kJoin,         // The values of the parent and of other tensors, side by side.
  kClone,        // The parent's values, where the copy is what was asked for.
  kIndexedCopy,  // Some of the parent's values, picked by advanced indexing.
  kForcedCopy,   // The parent's values, by an operation that would have shared them if it could.
  // The result is another tensor on the parent's storage.
  kView,
  kAlias,           // No base.
  kUntrackedAlias,  // No base, and a version counter of its own.
  kTakenOver,       // A view that backward kept as a .grad.
  // The result is the parent itself.
  kUnchanged,
  kRelayout,
  kMovedBuffer,  // The storage grew.
  kRebound,      // Now on another storage. The parent is the tensor that gave it, if any.
};

// Why an operation that may copy or resize had nothing to do.
enum class NoOp : uint8_t { kSameDtypeAndDevice, kContiguous, kNothingToMerge, kSameSizes };

constexpr bool makes_storage(StepKind kind) { return kind <= StepKind::kForcedCopy; }
constexpr bool is_copy(StepKind kind) { return kind >= StepKind::kCopy && makes_storage(kind); }
constexpr bool keeps_tensor(StepKind kind) { return kind >= StepKind::kUnchanged; }

// What an operation did, and the tensor as it left it.
struct Step final : RefCounted {
  struct Facts {
    Site site;
    Operation operation;
    Layout layout;
    uint64_t storage_id;
    int64_t storage_nbytes;
    Dtype dtype;
    Device device;
    StepKind kind;
    NoOp no_op{};                    // For kUnchanged.
    bool is_one_of_several = false;  // The code at `site` gave a tuple of tensors.
  };

  Step(Facts what, Ref<Step> previous);
  Step(const Tensor& tensor, StepKind kind, Step* previous);  // As it is now, at context.site.

  Facts facts;
  Ref<Step> parent;
  int64_t forgotten = 0;  // Steps that stood between the parent and this one.
  int depth;
};

// Notes that the current operation made `tensor`, as it is now, out of `source` (null for nothing).
void record_step(const Tensor& tensor, StepKind kind, const Tensor* source);

// The step of `input`, or of the tensor that the user passed if `input` is a view that the current
// operation made of it.
Step& step_as_passed(const Tensor& input);

// For an operation that may copy, but had nothing to do. Returns `tensor`.
Tensor unchanged(const Tensor& tensor, NoOp why);

}  // namespace tsh
