#pragma once

// What the named operations with an index tensor have in common.

#include "runtime/base/error.h"
#include "runtime/core/scalar.h"
#include "runtime/gate/write_gate.h"

namespace tsh {

enum class IndexDtypes : uint8_t { kInt64, kInt64OrInt32 };

void check_index(const Tensor& input, const Tensor& index, IndexDtypes width,
                 const ErrorClass& error = kRuntimeError);
void check_source_dtype(const Tensor& input, const Tensor& source);

// These operations treat a zero-dimensional tensor as a vector of one element.
Layout at_least_vector(Layout layout);
// `value` as a zero-dimensional host tensor of the input's dtype. Refuses one that does not fit.
Tensor number_like(const Tensor& input, Scalar value);

}  // namespace tsh
