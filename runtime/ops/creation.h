#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/core/scalar.h"
#include "runtime/gate/write.h"

namespace tsh {

namespace autograd {
struct Backward;
}

// The dtype= and device= of a creating operation. Each operation has its own default dtype.
struct TensorOptions {
  std::optional<Dtype> dtype;
  std::optional<Device> device;

  Dtype dtype_or_float() const { return dtype.value_or(context.default_float_dtype); }
  Device device_or_default() const { return device.value_or(context.default_device); }
  // Fills in what is missing from `model`.
  TensorOptions like(const Tensor& model) const {
    return {dtype.value_or(model.dtype()), device.value_or(model.device())};
  }
  TensorOptions like(const Destination& into) const {
    return into.is_fresh() ? *this : like(into.tensor());
  }
};

// With out=, the options default to those of that tensor.
Tensor zeros(Layout layout, const TensorOptions& options = {}, Destination into = {});
Tensor ones(Layout layout, const TensorOptions& options = {}, Destination into = {});
Tensor full(Layout layout, Scalar value, const TensorOptions& options = {}, Destination into = {});
// Holds zeros, so that no run shows stale memory, but counts as unwritten.
Tensor uninitialized(Layout layout, const TensorOptions& options = {});
// An out= tensor is resized, and keeps what it holds.
Tensor empty(IntSpan sizes, std::optional<MemoryFormat> format, const TensorOptions& options = {},
             Destination into = {});
// `values` come in index order. A number that an integer dtype cannot hold is refused.
Tensor from_values(IntSpan sizes, std::span<const Scalar> values, Dtype dtype, Device device);

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options = {},
              Destination into = {});
Tensor linspace(Scalar start, Scalar end, int64_t steps, const TensorOptions& options = {},
                Destination into = {});
Tensor eye(int64_t rows, std::optional<int64_t> columns, const TensorOptions& options = {},
           Destination into = {});

// Contiguous zeros with the sizes of a derivative's input, and the gradient's dtype and device.
Tensor zero_gradient(const autograd::Backward& b);

// The result of arange and its kin: a vector, or the shape of an out= tensor of the right count.
Result sequence_result(int64_t length, Dtype dtype, const TensorOptions& options,
                       const Destination& into);

}  // namespace tsh
