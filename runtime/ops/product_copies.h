#pragma once

// The copies that PyTorch makes inside matmul, worked out from the layouts. Our kernel takes any
// strides, so most of them are never made here.

#include <vector>

#include "runtime/gate/write.h"

namespace tsh {

// For a product of which at least one factor has a batch. Call before it is computed.
std::vector<HiddenCopy> copies_in_product(const Tensor& left, const Tensor& right,
                                          const Destination& into);
// Call once it has been. Tells the caller's hook, and `why` through a fresh product's step.
void note_copies(std::vector<HiddenCopy> copies, const Tensor& product, const Destination& into);

// Tells the caller's hook if a product must copy `factor` to reshape its view `seen` to `sizes`.
void note_reshaped_factor(const Tensor& factor, const Layout& seen, IntSpan sizes);

}  // namespace tsh
