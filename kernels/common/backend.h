#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/backend_fwd.h"
#include "kernels/common/dtype.h"
#include "kernels/common/loop_plan.h"

namespace tsh::kernels {

// What a device must offer. An input is either the very same elements as the output, index for
// index, or shares no byte with it; and the output does not overlap itself, except where noted.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // `bytes` is positive. Returns null when the memory cannot be had.
  virtual std::byte* allocate(size_t bytes, Contents contents) = 0;
  virtual void deallocate(std::byte* data, size_t bytes) noexcept = 0;

  virtual void upload(std::byte* device, const std::byte* host, size_t bytes) = 0;
  virtual void download(std::byte* host, const std::byte* device, size_t bytes) = 0;
  virtual void synchronize() = 0;

  // Sets each element to the low bytes of `bits`. With a second operand, of dtype bool, only the
  // elements where it is true are stored to. The output may overlap itself.
  virtual void fill(const LoopPlan& plan, uint64_t bits) = 0;

  // Copies operand 1, converting it if the dtypes differ. The one kernel given sequential plans.
  virtual void copy(const LoopPlan& plan) = 0;

  // Converts each input to `arithmetic`, applies the member of Functors at index `functor`, and
  // converts its result to the output's dtype. `arithmetic` is the arithmetic_dtype of a dtype
  // that the functor accepts.
  virtual void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) = 0;

  // Stores to the zeroed elements alone, and reads none. The output may overlap itself.
  virtual void zero_triangle(const TrianglePlan& plan) = 0;
};

}  // namespace tsh::kernels
