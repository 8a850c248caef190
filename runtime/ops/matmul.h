#pragma once

#include "runtime/alias/write.h"

namespace tsh {

Tensor matmul(const Tensor& left, const Tensor& right, Destination into = {});

// matmul for fixed ranks, without broadcasting.
Tensor dot(const Tensor& left, const Tensor& right, Destination into = {});
Tensor mv(const Tensor& left, const Tensor& right, Destination into = {});
Tensor mm(const Tensor& left, const Tensor& right, Destination into = {});
Tensor bmm(const Tensor& left, const Tensor& right, Destination into = {});

Tensor outer(const Tensor& left, const Tensor& right, Destination into = {});

}  // namespace tsh
