#pragma once

// What the named operations with an index tensor have in common.

#include <array>

#include "runtime/alias/write_gate.h"
#include "runtime/core/error.h"
#include "runtime/ops/composite.h"

namespace tsh {

enum class Width : uint8_t { kInt64, kInt64OrInt32 };

void check_index(const Tensor& input, const Tensor& index, Width width,
                 const ErrorClass& error = kRuntimeError);
void check_source_dtype(const Tensor& input, const Tensor& source);
// Refuses an expanded destination, and one that overlaps the index or the source.
void refuse_hazards(const Destination& into, const Tensor& index, const Tensor* source);

// These operations treat a zero-dimensional tensor as a vector of one element.
Layout at_least_vector(Layout layout);
Tensor number_like(const Tensor& input, Scalar value);

// Runs an operation that only reads. PyTorch checks its out= tensor before it resizes that.
template <typename Read>
Tensor read_into(const Destination& into, const Tensor& input, const Tensor& index, Read read) {
  const std::array inputs = {&input, &index};
  if (into.is_fresh()) return read();
  require_out_dtype(into, input.dtype());
  refuse_hazards(into, index, &input);
  return store_result(read(), into, {Effect::kMixing, inputs, Refuses::kNothing});
}

}  // namespace tsh
