#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/alias/write.h"
#include "runtime/core/scalar.h"

namespace tsh {

// Where tensors are made unless a device is named.
inline Device default_device = Device::kCpu;

// The dtype= and device= of a creating operation. Each operation has its own default dtype.
struct TensorOptions {
  std::optional<Dtype> dtype;
  std::optional<Device> device;

  Dtype dtype_or_float() const { return dtype.value_or(default_float_dtype); }
  Device device_or_default() const { return device.value_or(default_device); }
  // Fills in what is missing from `model`.
  TensorOptions like(const Tensor& model) const {
    return {dtype.value_or(model.dtype()), device.value_or(model.device())};
  }
  TensorOptions like(const Destination& into) const {
    return into.is_fresh() ? *this : like(into.tensor());
  }
};

// Also serves as `empty`, so that no run shows stale memory.
Tensor zeros(Layout layout, const TensorOptions& options = {});
Tensor full(Layout layout, Scalar value, const TensorOptions& options = {});
// `values` come in index order. A number that an integer dtype cannot hold is refused.
Tensor from_values(IntSpan sizes, std::span<const Scalar> values, Dtype dtype, Device device);

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options = {},
              Destination into = {});
Tensor linspace(Scalar start, Scalar end, int64_t steps, const TensorOptions& options = {});
Tensor eye(int64_t rows, std::optional<int64_t> columns, const TensorOptions& options = {});

}  // namespace tsh
