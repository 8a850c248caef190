#pragma once

// Refusing or warning of a write whose result would depend on the order of its loop.

#include <cstdint>

#include "runtime/gate/write.h"

namespace tsh {

// PyTorch's get_overlap_status. It compares address ranges, and gives up unless both are
// dense.
enum class PyTorchVerdict : uint8_t { kNone, kFull, kPartial, kGivesUp };
PyTorchVerdict pytorch_verdict(const Tensor& a, const Tensor& b);

// These raise where PyTorch's assert_no_internal_overlap and assert_no_partial_overlap do, and show
// the indices that collide.
void refuse_expanded_destination(const Tensor& destination);
// `input` is one of the arguments of `write`.
void refuse_overlapping_input(const Tensor& destination, const Tensor& input, const Write& write);

// Each gives warning[overlap], unless a closer look shows that the overlap is harmless. Both return
// whether they warned.
bool warn_if_input_is_overwritten(const Tensor& destination, const Tensor& input,
                                  const Write& write);
bool warn_if_stores_collide(const Tensor& destination, const Write& write);

}  // namespace tsh
