#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/core/tensor.h"

namespace tsh::autograd {

// A tensor to start from, and its gradient, which may be left out if it has one element.
struct Seed {
  Tensor output;
  std::optional<Tensor> gradient;
};

// Both check the whole graph before they compute anything, and touch no .grad until all is
// computed. But a hook or a Function can see the pass half done, and so can a script that catches
// its error. So a graph that has one of those, or a fault, is checked, and its leaves are added to,
// step by step as in PyTorch.

// Adds to the .grad of each leaf, or only to those of `inputs` if there are any.
void backward(std::span<const Seed> seeds, std::span<const Tensor> inputs, bool retain_graph);

// Returns the gradients of `inputs` instead.
std::vector<std::optional<Tensor>> gradients(std::span<const Seed> seeds,
                                             std::span<const Tensor> inputs, bool retain_graph,
                                             bool allow_unused);

}  // namespace tsh::autograd
