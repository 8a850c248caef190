#pragma once

// Mistakes with tensors that only the shape of a statement reveals. The evaluator reports these
// moments, with context.site set to the statement, and the torch library judges them.

#include <functional>
#include <span>
#include <vector>

#include "interp/values/value.h"
#include "runtime/base/site.h"
#include "runtime/core/context.h"

namespace tsh::interp {

// warning[lost-write]. The evaluator holds the only reference to `tensor`.
void warn_if_assigning_to_copy(const Value& tensor);
void warn_if_written_and_dropped(const Value& tensor, bool shown);

// A loop or a function has ended, and `variable` is its loop variable or one of its parameters.
// `source` is the loop's iterable, or the call.
void warn_if_written_in_vain(const Value& variable, Site source);

// The values among `waiting`, which a tuple assignment has yet to store, that would be changed by
// its `tensor[subscript] = item`. `pick` applies the subscript to any tensor.
std::vector<Value> spoiled_by_store(const Value& tensor,
                                    const std::function<Value(const Value&)>& pick,
                                    const Value& item, std::span<const Value> waiting);
// warning[swap], unless `spoiled` is empty.
void warn_of_swap(std::span<const Value> spoiled);

}  // namespace tsh::interp
