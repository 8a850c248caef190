#pragma once

// Mistakes with tensors that only the shape of a statement reveals. The evaluator reports these
// moments, with current_site set to the statement, and the torch library judges them.

#include <functional>
#include <span>

#include "interp/values/value.h"

namespace tsh::interp {

// warning[lost-write]. The evaluator holds the only reference to `tensor`.
void warn_if_assigning_to_copy(const Value& tensor);
void warn_if_written_and_dropped(const Value& tensor, bool shown);

// warning[swap], before `tensor[subscript] = item`. `pick` applies the subscript to any tensor, and
// `waiting` are the values that the same tuple assignment has yet to store.
void warn_if_store_spoils(const Value& tensor, const std::function<Value(const Value&)>& pick,
                          const Value& item, std::span<const Value> waiting);

}  // namespace tsh::interp
