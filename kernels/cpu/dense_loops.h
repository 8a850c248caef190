#pragma once

// The innermost loops of pointwise operations and casts. They see dense arrays, so there is one for
// each functor and dtype however many layouts there are.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/dtype.h"
#include "kernels/common/loop_plan.h"
#include "kernels/cpu/plane.h"

namespace tsh::kernels::cpu {

using DenseInputs = std::array<const std::byte*, kMaxOperands - 1>;

struct DenseLoop {
  // An input may be the output itself.
  void (*run)(std::byte* output, const DenseInputs& inputs, int64_t count);
  Dtype reads;
  Dtype writes;
  // As `run`, but on strided operands, an element at a time. Null where packing them is faster.
  void (*run_strided)(const std::array<Plane, kMaxOperands>& planes, Extent extent) = nullptr;
};

DenseLoop cast_loop(Dtype to, Dtype from);
DenseLoop functor_loop(int functor, Dtype arithmetic);

// Any other layout or dtype reaches a dense loop through buffers of this size.
inline constexpr int64_t kBlockBytes = 4096;

// Converts the elements of `from` into the dense array `to`. Any extent is allowed.
void pack_plane(std::byte* to, Dtype to_dtype, const Plane& from, Dtype from_dtype, Extent extent);

// Converts the dense array `from` into the elements of `to`. A single row is written in order.
void unpack_plane(const Plane& to, Dtype to_dtype, std::byte* from, Dtype from_dtype,
                  Extent extent);

}  // namespace tsh::kernels::cpu
