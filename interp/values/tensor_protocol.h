#pragma once

// The evaluator's whole interface to tensors. The torch library defines these functions.

#include <span>

#include "interp/values/type.h"

namespace tsh::interp {

// reversed(x), which gives a flipped copy and not an iterator.
Value reversed_tensor(const Value& tensor);

// One comma-separated part of `x[...]`, which spares the evaluator building slices and a tuple.
struct Subscript {
  Value item;  // Absent for a slice whose parts are ints or omitted, which is then given here.
  int64_t start = 0;
  int64_t stop = INT64_MAX;
  int64_t step = 1;
};

// For `x[a, b:c]` and `x[b:c]`. A lone `x[a]` goes through get_item, as `a` may be a tuple.
Value index_tensor(const Value& tensor, std::span<const Subscript> subscripts);
void assign_to_tensor(const Value& tensor, std::span<const Subscript> subscripts,
                      const Value& item);

// As Object::traverse: its attributes, and the hooks that only it keeps alive.
void traverse_tensor(const Value& tensor, const ReferenceVisitor& visit);

}  // namespace tsh::interp
