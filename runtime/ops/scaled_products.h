#pragma once

// beta * input + alpha * a product. A factor of 0 hides even the NaNs of its term.

#include "runtime/core/scalar.h"
#include "runtime/gate/write.h"

namespace tsh {

Tensor addmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into = {});
Tensor addmv(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into = {});
Tensor baddbmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
               Scalar alpha, Destination into = {});
// The products of the batch are added up.
Tensor addbmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
              Scalar alpha, Destination into = {});
// With the outer product. It alone promotes its dtypes, and an alpha of 0 hides nothing.
Tensor addr(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta, Scalar alpha,
            Destination into = {});

}  // namespace tsh
