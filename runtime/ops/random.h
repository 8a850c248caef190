#pragma once

// Random numbers. They are drawn on the host from one stream, so every device gets the same ones.

#include <cstdint>

#include "runtime/ops/creation.h"

namespace tsh {

void manual_seed(uint64_t seed);
// As at start-up: the next draw seeds the stream from the operating system.
void forget_seed();

Tensor rand(Layout layout, const TensorOptions& options);
Tensor randn(Layout layout, const TensorOptions& options);
Tensor randint(int64_t low, int64_t high, Layout layout, const TensorOptions& options);
Tensor randperm(int64_t count, const TensorOptions& options);

Tensor fill_uniform(const Tensor& destination, double low, double high);
Tensor fill_normal(const Tensor& destination, double mean, double deviation);

}  // namespace tsh
