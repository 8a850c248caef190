#pragma once

// Warnings about mistakes with tensors that only the form of a statement reveals. The evaluator
// calls these with context.site set to the statement, and the torch library defines them.

#include <functional>
#include <span>
#include <vector>

#include "interp/values/tensor_protocol.h"
#include "interp/values/value.h"
#include "runtime/base/site.h"

namespace tsh::interp {

// warning[lost-write]. The evaluator holds the only reference to `tensor`.
void warn_if_assigning_to_copy(const Value& tensor);
void warn_if_written_and_dropped(const Value& tensor, bool shown);
// For any other object, which may be a NumPy array.
void warn_if_assigning_to_copied_array(const Value& object);

// A loop or a function has ended, and `variable` is its loop variable or one of its parameters.
// `source` is the loop's iterable, or the call.
void warn_if_write_is_unread(const Value& variable, Site source);

// A tuple assignment is about to run `tensor[subscript] = item`, and has yet to store the `pending`
// values. Gives those of them that the store would change. `apply_subscript` indexes any tensor by
// that subscript.
std::vector<Value> overwritten_by_store(const Value& tensor,
                                        const std::function<Value(const Value&)>& apply_subscript,
                                        const Value& item, std::span<const Value> pending);
// The parts of `tensor[index] += value`, or of the same with -=.
struct IndexedUpdate {
  Site tensor;
  Site index;
  Site value;
  bool subtracts;
};
// warning[repeated-index]. `picked` is what `tensor[index]` gave. The index is `key`, or else
// `subscripts`.
void warn_if_index_repeats(const Value& tensor, const Value& picked, const Value& key,
                           std::span<const Subscript> subscripts, const IndexedUpdate& update);

// warning[swap], unless `overwritten` is empty.
void warn_of_swap(std::span<const Value> overwritten);

}  // namespace tsh::interp
