#pragma once

// Operations with two results that both have a gradient, such as var_mean.

#include <array>
#include <functional>
#include <vector>

#include "runtime/gate/op_scope.h"

namespace tsh {

struct ResultRule {
  autograd::Derivative derivative;  // Finds the input saved first, and then perhaps its result.
  bool saves_result;
};

// `compute` gives two fresh tensors, and is not recorded. As in PyTorch they show one node, and a
// pass through either checks and frees what was saved for both.
std::vector<Tensor> two_results(const OpInfo& info, const Tensor& input,
                                const std::function<std::array<Tensor, 2>()>& compute,
                                const std::array<ResultRule, 2>& rules);

}  // namespace tsh
