#pragma once

// Indexing by a key that is a value. For `x[i, a:b]` in the source, the evaluator calls the
// functions of tensor_protocol.h instead, which build no tuple or slice.

#include <span>
#include <vector>

#include "interp/values/tensor_protocol.h"
#include "interp/values/value.h"
#include "runtime/ops/subscript.h"

namespace tsh::interp {

Value index_by_key(const Value& tensor, const Value& key);
void assign_by_key(const Value& tensor, const Value& key, const Value& item);

// What the runtime takes for `key`, or if that is absent for `subscripts`.
std::vector<subscript::Item> index_items(const Value& key, std::span<const Subscript> subscripts);

}  // namespace tsh::interp
