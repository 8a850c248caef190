#pragma once

// Operations that are computed by other operations, and so run on every device.

#include <functional>
#include <initializer_list>

#include "runtime/gate/op_scope.h"

namespace tsh {

// A whole operation with its in-place and out= forms, whose derivative is that of the operations in
// `body`. Given the first input, that computes a fresh result. Its last node is shown as
// `info.backward`, if that is set.
Tensor composite(OpInfo info, std::initializer_list<const Tensor*> inputs, const Destination& into,
                 const std::function<Tensor(const Tensor& first)>& body);

// For the operations that PyTorch builds from others, and that treat out= as those would not.

// Gives `out` these sizes, with contiguous strides if it had others. Its version stays.
void resize_out(const Tensor& out, IntSpan sizes);
// Gives `result`, or copies it to out= with copy_, which unlike other out= forms records a history.
Tensor copy_to_out(const Tensor& result, const Destination& into);

// For an operation that states its own derivative, these end the call.

// Stores a functor of `terms`, computed in the arithmetic dtype of the result's.
Tensor store_functor(OpScope& op, int functor, std::initializer_list<Operand> terms,
                     const Result& result);

struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
  bool is_out = false;
};

// `op` has the destination of the values. If either tensor is refused, neither is written.
ValuesAndIndices store_pair(OpScope& op, const Tensor& values, const Tensor& indices,
                            const Destination& indices_into);

// `input` in the dtype in which a result of `dtype` is computed, so that the steps round only once.
Tensor widened(const Tensor& input, Dtype dtype);

}  // namespace tsh
