#pragma once

// How each tensor came to be. Records are small, keep no storage alive and hold no text, and a
// chain of them has a bounded length, so a loop of any length runs in constant memory.

#include <cstdint>
#include <vector>

#include "runtime/base/ref.h"
#include "runtime/core/context.h"
#include "runtime/core/signs.h"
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
enum class NoOp : uint8_t {
  kSameDtypeAndDevice,
  kContiguous,
  kNothingToMerge,
  kSameSizes,
  kResolved
};

constexpr bool makes_storage(StepKind kind) { return kind <= StepKind::kForcedCopy; }
constexpr bool is_copy(StepKind kind) { return kind >= StepKind::kCopy && makes_storage(kind); }
constexpr bool copies_only_its_parent(StepKind kind) {
  return kind >= StepKind::kClone && makes_storage(kind);
}
constexpr bool keeps_tensor(StepKind kind) { return kind >= StepKind::kUnchanged; }

// What an operation did, and the tensor as it left it.
struct Step final : ShallowRefCounted<Step> {
  struct Facts {
    Site site;
    Operation operation;
    Layout layout;
    uint64_t storage_id;
    int64_t storage_nbytes;
    Dtype dtype;
    Device device;
    StepKind kind;
    Signs signs{};
    NoOp no_op{};                    // For kUnchanged.
    bool is_one_of_several = false;  // The code at `site` gave a tuple of tensors.
    bool is_array = false;           // The tensor stands for a NumPy array.
    DimSet reversed{};               // The axes along which that array has a negative stride.
    const char* method = context.callers.method;  // Of the library, if the site called one.
  };

  static constexpr int kMaxDepth = 64;

  // Takes a function that returns the facts, so that they are built in place and not copied.
  template <std::invocable Describe>
  Step(const Describe& describe, Ref<Step> previous)
      : facts(describe()),
        parent(std::move(previous)),
        depth(parent ? parent->depth + 1 : 1),
        has_branches(parent && parent->has_branches) {}
  Step(const Facts& what, Ref<Step> previous) : Step([&] { return what; }, std::move(previous)) {}

  bool is_of_current_call() const {
    return facts.operation.call == context.operation.call && context.operation.call != 0;
  }

  Facts facts;
  Ref<Step> parent;
  int64_t forgotten = 0;  // Steps that stood between the parent and this one.
  int depth;
  bool has_branches;         // This step or one before it.
  Ref<RefCounted> branches;  // Branches, for the few steps that have any.
};

// A tensor's latest step. Many tensors die before anything asks for it, so a new one only notes the
// facts that it could not tell later, and the Step is built on first use.
class Provenance {
 public:
  Provenance() = default;
  Provenance(StepKind kind, Step* parent, int64_t storage_nbytes)
      : step_(parent),
        is_deferred_(true),
        kind_(kind),
        site_(context.site),
        operation_(context.operation),
        method_(context.callers.method),
        storage_nbytes_(storage_nbytes) {}

  // Whether it must go through record_step after all, because its chain has to be shortened or its
  // parent belongs to the same call.
  bool needs_recording() const {
    return step_ && (step_->depth >= Step::kMaxDepth || step_->is_of_current_call());
  }

  Step& step_of(const Tensor& owner) {
    if (is_deferred_) build(owner);
    return *step_;
  }
  const Step* step_if_built() const { return is_deferred_ ? nullptr : step_.get(); }
  StepKind kind() const { return is_deferred_ ? kind_ : step_->facts.kind; }

  void set(Ref<Step> step) {
    step_ = std::move(step);
    is_deferred_ = false;
  }

 private:
  void build(const Tensor& owner);

  Ref<Step> step_;  // While it is deferred, its parent.
  bool is_deferred_ = false;
  StepKind kind_{};
  Site site_;
  Operation operation_;
  const char* method_ = nullptr;
  int64_t storage_nbytes_ = 0;
};

// For an array, with its negative strides and the offset of its first element.
Layout layout_as_shown(const Step::Facts& facts);
// From an index of the tensor to the same element's index in the array that it stands for, or back.
DimVector index_as_shown(const Step::Facts& facts, IntSpan index);

// Which tensor of a call was copied.
enum class Copied : uint8_t { kInput, kLeft, kRight, kProduct, kOut };

// A copy that the code did not ask for. It is a kForcedCopy step, whose parent is its source.
struct HiddenCopy {
  Copied what;
  Ref<Step> step;

  int64_t nbytes() const { return step->facts.storage_nbytes; }
};

// What else an operation copied besides its first input, and how those tensors came to be.
struct Branches final : RefCounted {
  std::vector<HiddenCopy> copies;  // Inside a matrix product.
  std::vector<Ref<Step>> joined;   // The first few.
  size_t unlisted = 0;             // The other joined tensors.
};

inline const Branches* branches_of(const Step& step) {
  return static_cast<const Branches*>(step.branches.get());
}

// `step`, or else a copy of its latest steps without their branches. Only such a chain may be a
// branch, which bounds what one step keeps alive.
Ref<Step> as_branch(Step& step);
void set_branches(const Tensor& result, Ref<Branches> branches);

// Notes that the current operation made `tensor`, as it is now, out of `source` (null for nothing).
void record_step(const Tensor& tensor, StepKind kind, const Tensor* source);

// The step that record_step would give a tensor with `layout` on the storage of `tensor`.
Ref<Step> step_after(const Tensor* source, StepKind kind, const Tensor& tensor,
                     const Layout& layout);

// The step of `input`, or of the tensor that the user passed if `input` is a view that the current
// operation made of it.
Step& step_as_passed(const Tensor& input);

// The step that made the tensor's storage. Null if that has been forgotten, or was not recorded.
Step* origin_of_storage(const Tensor& tensor);

// Call with the result of the user's call of an operation that may or may not copy.
void note_if_hidden_copy(const Tensor& result);

// Call with the fresh result of cat.
void note_if_regrown(const Tensor& result);

// For an operation that may copy, but had nothing to do. Returns `tensor`.
Tensor unchanged(const Tensor& tensor, NoOp why);

}  // namespace tsh
