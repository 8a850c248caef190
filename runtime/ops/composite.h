#pragma once

// The last step of an operation that is computed by other operations, and so runs on every device.
// `write.inputs` are the tensors that the user gave: the gate checks and logs the write as if the
// result came straight from them.

#include <initializer_list>

#include "kernels/common/functors.h"
#include "runtime/alias/write.h"
#include "runtime/ops/operand.h"

namespace tsh {

// Stores `values`, converted to the result's dtype.
Tensor finish_with(const Tensor& values, const Destination& into, Result result, Write write);

// For a `result` that is finished as a tensor of its own: itself, or a copy in an out= tensor of
// the same dtype.
Tensor store_result(const Tensor& result, const Destination& into,
                    const Write& write = {Effect::kMixing});

// Stores a functor of `terms`, computed in the arithmetic dtype of the result's.
Tensor finish_with(int functor, std::initializer_list<Operand> terms, const Destination& into,
                   Result result, Write write);

template <typename F>
inline constexpr int kFunctor = kernels::Functors::kIndexOf<F>;

// `input` in the dtype in which a result of `dtype` is computed, so that the steps round only once.
Tensor widened(const Tensor& input, Dtype dtype);

// Raises what the gate would. PyTorch finds those faults before it looks for a kernel for the
// dtype.
void check_write(const Destination& into, Result result, const Write& write);

// For an input of a mixing write that may safely be the destination too, as in x.cumsum_(0): in
// that case a copy, so that the gate sees no hazard.
Tensor apart_from(const Destination& into, const Tensor& input);

}  // namespace tsh
