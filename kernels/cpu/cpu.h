#pragma once

// The CPU back end, and the kernels that only it has.

#include <cstdint>

#include "kernels/common/backend.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::cpu {

Backend& backend();

// No result depends on the number of threads.
void set_thread_count(int count);
int thread_count();

enum class Reduction : uint8_t { kSum, kMean, kProduct, kMax, kMin, kArgMax, kArgMin, kAny, kAll };

// Reduces each dimension where `output` has size 1 and `input` another size. The two have one rank
// and share no byte, and `output` has at least one element. Polls for interrupts.
//
//   kSum, kProduct    The output has the input's dtype, or int64 for an integer or bool input.
//   kMean             The output has the input's dtype, which is a float.
//   kMax, kMin        The output has the input's dtype. NaN wins. The input is not empty.
//   kArgMax, kArgMin  The output is int64: the row-major position, within the reduced dimensions,
//                     of the first extreme or the first NaN. The input is not empty.
//   kAny, kAll        The output is bool.
void reduce(Reduction reduction, const StridedView& output, const StridedView& input);

// output[b] = left[b] @ right[b], for sizes (B, M, N), (B, M, K) and (B, K, N), one dtype other
// than bool, and any input strides. `output` is contiguous, has at least one element and shares no
// byte with the inputs; K may be 0. Polls for interrupts.
void matmul(const StridedView& output, const StridedView& left, const StridedView& right);

}  // namespace tsh::kernels::cpu
