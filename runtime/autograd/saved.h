#pragma once

#include <optional>
#include <string_view>

#include "runtime/core/tensor.h"

namespace tsh::autograd {

// A tensor that a derivative will need, and what it takes to tell whether it was changed since.
// It keeps no part of the graph alive, so a node may save its own result.
class SavedTensor {
 public:
  // `role` is "input" or "result".
  SavedTensor(const Tensor& tensor, std::string_view role);

  // Raises if the version has moved on, and gives warning[hidden-write] if the elements changed
  // where the counter could not see. `site` and `operation` are those that saved it.
  void check(Site site, std::string_view operation) const;
  // Whether a later write is known to have stored to one of its elements.
  bool was_touched() const;
  Tensor get() const;

 private:
  Ref<Storage> storage_;
  Layout layout_;
  Dtype dtype_;
  Ref<VersionCounter> counter_;
  int64_t version_;
  int64_t writes_;  // How many the storage had seen.
  std::string_view role_;
  // As in PyTorch, `leaf.data = other` changes what backward reads.
  std::optional<Tensor> leaf_;
};

}  // namespace tsh::autograd
