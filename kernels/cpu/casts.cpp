#include <algorithm>
#include <bit>

#include "kernels/common/element.h"
#include "kernels/cpu/dense_loops.h"
#include "kernels/cpu/isa.h"

namespace tsh::kernels::cpu {
namespace {

// Compilers vectorise loads and stores of integers, but not of structs that wrap one.
template <typename T>
using Stored = std::conditional_t<std::is_class_v<T>,
                                  std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>, T>;

template <typename To, typename From>
void cast(std::byte* output, const DenseInputs& inputs, int64_t count) {
  auto* to = reinterpret_cast<Stored<To>*>(output);
  const auto* from = reinterpret_cast<const Stored<From>*>(inputs[0]);
  TSH_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    to[i] = std::bit_cast<Stored<To>>(convert<To>(From{from[i]}));
  }
}

// Calls `visit(piece, its extent, its row-major position)` on pieces that each fit a block.
template <typename Visit>
void for_each_piece(const Plane& plane, Extent extent, int64_t element_bytes, Visit visit) {
  const int64_t capacity = kBlockBytes >> std::countr_zero(static_cast<uint64_t>(element_bytes));
  const int64_t rows =
      extent.count() <= capacity ? extent.height : std::max<int64_t>(capacity / extent.width, 1);
  for (int64_t y = 0; y < extent.height; y += rows) {
    for (int64_t x = 0; x < extent.width; x += capacity) {
      const Extent piece = {std::min(capacity, extent.width - x),
                            std::min(rows, extent.height - y)};
      visit(plane.from(x, y), piece, y * extent.width + x);
    }
  }
}

}  // namespace

DenseLoop cast_loop(Dtype to, Dtype from) {
  return visit_dtype(to, [&]<typename To>(To) {
    return visit_dtype(from, [&]<typename From>(From) {
      // AVX2 cannot convert 64-bit integers, and is slow to narrow.
      constexpr bool kFloating = is_floating(kDtypeOf<To>) || is_floating(kDtypeOf<From>);
      constexpr Isa kWidest = kFloating ? Isa::kAvx512 : Isa::kAvx2;
      return DenseLoop{vectorized<cast<To, From>, kWidest>(), from, to};
    });
  });
}

void pack_plane(std::byte* to, Dtype to_dtype, const Plane& from, Dtype from_dtype, Extent extent) {
  const int64_t bytes = element_size(from_dtype);
  if (to_dtype == from_dtype) {
    copy_plane(Plane::dense(to, extent, bytes), from, extent, bytes);
    return;
  }
  const DenseLoop loop = cast_loop(to_dtype, from_dtype);
  alignas(64) std::array<std::byte, kBlockBytes> block;
  for_each_piece(from, extent, bytes, [&](const Plane& piece, Extent size, int64_t position) {
    const bool dense = piece.is_contiguous(size, bytes);
    if (!dense) copy_plane(Plane::dense(block.data(), size, bytes), piece, size, bytes);
    loop.run(to + position * element_size(to_dtype), {dense ? piece.data : block.data()},
             size.count());
  });
}

void unpack_plane(const Plane& to, Dtype to_dtype, std::byte* from, Dtype from_dtype,
                  Extent extent) {
  const int64_t bytes = element_size(to_dtype);
  if (to_dtype == from_dtype) {
    copy_plane(to, Plane::dense(from, extent, bytes), extent, bytes);
    return;
  }
  const DenseLoop loop = cast_loop(to_dtype, from_dtype);
  alignas(64) std::array<std::byte, kBlockBytes> block;
  for_each_piece(to, extent, bytes, [&](const Plane& piece, Extent size, int64_t position) {
    const bool dense = piece.is_contiguous(size, bytes);
    loop.run(dense ? piece.data : block.data(), {from + position * element_size(from_dtype)},
             size.count());
    if (!dense) copy_plane(piece, Plane::dense(block.data(), size, bytes), size, bytes);
  });
}

}  // namespace tsh::kernels::cpu
