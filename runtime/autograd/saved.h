#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/core/tensor.h"

namespace tsh::autograd {

// What `x.data = y` last gave a saved x, which backward then reads, as in PyTorch. Holding x itself
// instead would close a cycle once x is overwritten with something that was computed from it.
struct Rebinding final : RefCounted {
  int64_t count = 0;
  std::optional<Tensor> data;
  Site site;
};

enum class Role : uint8_t { kInput, kResult };
// PyTorch saves and checks some tensors whose elements no derivative reads.
enum class Use : uint8_t { kRead, kOnlyChecked };

// A tensor that a derivative will need, and what it takes to tell whether it was changed since.
// It keeps no part of the graph alive, so a node may save its own result.
class SavedTensor {
 public:
  SavedTensor(const Tensor& tensor, Role role, Use use);

  // Whether the version has moved on, and a write may have touched these very elements.
  bool is_spoiled() const;
  // `site` and `operation` are those that saved it.
  void require_same_version(Site site, std::string_view operation) const;
  // Gives warning[hidden-write] if the elements were written where the counter could not see.
  void warn_of_hidden_write(Site site, std::string_view operation) const;
  Tensor get() const;

 private:
  bool was_rebound() const { return rebinding_ && rebinding_->count != rebindings_; }
  Tensor as_saved() const;
  std::string saved_by(Site site, std::string_view operation) const;

  Ref<Storage> storage_;
  Layout layout_;
  Ref<VersionCounter> counter_;
  Ref<Rebinding> rebinding_;  // Null for a result.
  int64_t version_;
  int64_t writes_;  // How many the storage had seen.
  int64_t rebindings_ = 0;
  Dtype dtype_;
  Role role_;
  Use use_;
};

// Call after `tensor.data = …`.
void note_rebinding(const Tensor& tensor);

// For messages: " on line 3: x += 1", and "add_ through x on line 3: x += 1".
std::string place_of(Site site);
std::string writer_text(const Writer& writer);

}  // namespace tsh::autograd
