#pragma once

// Tells the copies that the user did not ask for from those that they did. A reshape that copies
// arrives as a clone and a view, and a matmul as views, clones and bmm.

#include <span>
#include <vector>

#include "interp/watch/operators.h"
#include "interp/watch/places.h"

namespace tsh::interp::watch {

// For a call that has one argument and gives `result` a storage of its own.
bool is_hidden_copy(const Operator& op, const Call& call, const TensorFacts& result,
                    const Where& where);

// Holds the hidden copies of one call of the user's, until it is known what they were for.
class PendingCopies {
 public:
  // `source` is the tensor that `copy` was just made of.
  void add(const Tensor& copy, const Tensor& source);
  void note_view(const Tensor& view);
  void note_product(const Tensor& left, const Tensor& right, const Tensor& product);
  // Passes them to context.on_hidden_copy.
  void flush();

 private:
  HiddenCopy* copy_behind(const Tensor& tensor);

  std::vector<HiddenCopy> copies_;
};

}  // namespace tsh::interp::watch
