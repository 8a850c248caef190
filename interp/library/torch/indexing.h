#pragma once

// Reads a script's subscript into the runtime's items. The evaluator's shortcuts for subscripts
// that are spelt out are declared in tensor_protocol.h.

#include "interp/values/value.h"

namespace tsh::interp {

Value index_by_key(const Value& tensor, const Value& key);
void assign_by_key(const Value& tensor, const Value& key, const Value& item);

}  // namespace tsh::interp
