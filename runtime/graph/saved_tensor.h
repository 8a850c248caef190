#pragma once

// What a derivative keeps of the forward pass, and the checks that it has not changed since.

#include <optional>
#include <span>
#include <string>

#include "runtime/core/tensor.h"

namespace tsh::autograd {

struct Node;

// What has been done to a saved input x, other than writing to it. PyTorch's SavedVariable holds x
// itself, and so sees these changes. Holding x here would make a reference cycle once x is
// overwritten with something that was computed from it.
struct InputChanges final : RefCounted {
  TensorImpl* tensor = nullptr;  // x, for as long as it lives.
  int64_t rebindings = 0;        // By `x.data = y`.
  std::optional<Tensor> data;
  Site rebound_at;
  int64_t detachments = 0;  // By detach_(), while x had a grad_fn.
  Site detached_at;
};

// A parameter is an input that is a leaf requiring grad, or a view of one.
enum class Role : uint8_t { kInput, kParameter, kResult, kResultInPlace };
// PyTorch saves and checks some tensors whose elements no derivative reads.
enum class Use : uint8_t { kRead, kOnlyChecked };

// It keeps no part of the graph alive, so a node may save its own result.
class SavedTensor final : public RefCounted, private WriteWatcher {
 public:
  // `check_position` is its place in the order in which PyTorch checks what `saver` saved.
  SavedTensor(const Tensor& tensor, const Node& saver, Role role, Use use, int check_position);
  ~SavedTensor() override { stop_watching(); }

  const Node& saver() const { return saver_; }
  int check_position() const { return check_position_; }

  // Whether PyTorch refuses to use it: its version has moved on, or it was detached in place.
  bool is_stale() const { return counter_->version != version_ || was_detached(); }
  bool may_be_overwritten() const;  // By the log of writes.
  // `others` are the graph's other stale tensors, which are only counted. `ran_again` says that the
  // graph also has a later run of the same line, as when a recurrent state is carried over.
  [[noreturn]] void refuse(std::span<const SavedTensor* const> others,
                           bool ran_again = false) const;
  bool is_later_run_of(const SavedTensor& other) const;
  // Call before a derivative reads it. It refuses a storage that was freed, and warns of elements
  // that were not refilled, or that changed where the counter could not see.
  void check_elements() const;
  Tensor get() const;
  Tensor as_saved() const;  // Differs from get() after `x.data = y`.
  // As a script gets it back: checked, with its history, and if it is an input that still lives,
  // the very same tensor.
  Tensor unpack() const;
  bool is_result() const { return role_ == Role::kResult || role_ == Role::kResultInPlace; }

  uint32_t inputs = 0;  // A bit for each of the saver's first inputs that it is.
  uint32_t piece = 0;   // Which result of a Function it is.

 private:
  void before_write(const VersionCounter* counter) override;

  bool was_rebound() const { return changes_ && changes_->rebindings != rebindings_; }
  bool was_detached() const { return changes_ && changes_->detachments > detachments_; }
  Answer has_other_values() const;
  std::string name_in_layer() const;
  Fact saved_by() const;
  Fact hidden_change() const;
  std::string advice(Answer overwritten) const;

  const Node& saver_;
  Ref<Storage> storage_;
  Layout layout_;
  Ref<VersionCounter> counter_;
  Ref<InputChanges> changes_;  // Null for a result.
  Ref<Step> as_passed_;        // Lets advice name an input.
  // Of the elements as they were saved. Taken only when an uncounted write is about to happen.
  std::optional<size_t> checksum_;
  int64_t version_;
  int64_t writes_;  // How many the storage had seen.
  int64_t rebindings_ = 0;
  int64_t detachments_ = INT64_MAX;  // The maximum, if a later detach_() does no harm.
  int check_position_;
  Dtype dtype_;
  Signs signs_;
  Role role_;
  Use use_;
};

// Call after `tensor.data = …`.
void note_rebinding(const Tensor& tensor);

Role role_of_input(const Tensor& tensor);

}  // namespace tsh::autograd
