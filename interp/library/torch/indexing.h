#pragma once

// Indexing by a key that is a value. For `x[i, a:b]` in the source, the evaluator calls the
// functions of tensor_protocol.h instead, which build no tuple or slice.

#include "interp/values/value.h"

namespace tsh::interp {

Value index_by_key(const Value& tensor, const Value& key);
void assign_by_key(const Value& tensor, const Value& key, const Value& item);

}  // namespace tsh::interp
