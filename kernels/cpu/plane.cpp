#include "kernels/cpu/plane.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/common/element.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/isa.h"

namespace tsh::kernels::cpu {
namespace {

// Below this, starting a row costs more than copying it.
constexpr int64_t kShortPlaneRow = 8;

template <typename T>
constexpr int64_t kBytes = sizeof(T);

// With the step a constant, compilers load whole vectors and shuffle them.
template <int64_t Step, typename T>
void copy_strided(T* __restrict to, const T* __restrict from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * Step];
}

template <typename T>
void copy_row(T* to, int64_t to_step, const T* from, int64_t from_step, int64_t count) {
  if (to_step == 1 && count >= kShortPlaneRow) {
    // clang-format off
    switch (from_step) {
      case -1: copy_strided<-1>(to, from, count); return;
      case 0: copy_strided<0>(to, from, count); return;
      case 1: std::memmove(to, from, count * sizeof(T)); return;
      case 2: copy_strided<2>(to, from, count); return;
      case 3: copy_strided<3>(to, from, count); return;
      case 4: copy_strided<4>(to, from, count); return;
      default: break;
    }
    // clang-format on
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
}

template <typename T>
void copy_rows(const Plane& to, const Plane& from, Extent extent) {
  for (int64_t y = 0; y < extent.height; ++y) {
    copy_row(reinterpret_cast<T*>(to.at(0, y)), to.step / kBytes<T>,
             reinterpret_cast<const T*>(from.at(0, y)), from.step / kBytes<T>, extent.width);
  }
}

// Planar to interleaved, as from CHW to HWC.
template <int64_t Channels, typename T>
void interleave(T* __restrict to, const T* __restrict from, int64_t channel_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t c = 0; c < Channels; ++c) to[i * Channels + c] = from[c * channel_step + i];
  }
}

template <typename T>
void interleave_columns(const Plane& to, const Plane& from, Extent extent) {
  auto* pixels = reinterpret_cast<T*>(to.data);
  const auto* channels = reinterpret_cast<const T*>(from.data);
  const int64_t channel_step = from.step / kBytes<T>;
  if (extent.width == 2) interleave<2>(pixels, channels, channel_step, extent.height);
  if (extent.width == 3) interleave<3>(pixels, channels, channel_step, extent.height);
  if (extent.width == 4) interleave<4>(pixels, channels, channel_step, extent.height);
}

// A square of elements in 16-byte registers, which every instruction set has.
template <typename T>
struct Square {
  static constexpr int kSide = 16 / sizeof(T);
  using Row [[gnu::vector_size(16)]] = T;

  template <int First, int... Lane>
  static Row zip(Row a, Row b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * kSide)...);
  }

  // Zipping the upper rows with the lower rotates the bits of each element's (row, column) by one
  // place, so log2(kSide) rounds swap row and column.
  static void transpose(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t from_step) {
    constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
    Row rows[kSide];  // NOLINT(*-avoid-c-arrays): std::array would drop the vector attribute.
    for (int i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_step, sizeof(Row));
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
      Row zipped[kSide];  // NOLINT(*-avoid-c-arrays)
      for (int64_t i = 0; i < kSide / 2; ++i) {
        zipped[2 * i] = zip<0>(rows[i], rows[i + kSide / 2], kLanes);
        zipped[2 * i + 1] = zip<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
      }
      for (int i = 0; i < kSide; ++i) rows[i] = zipped[i];
    }
    for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_pitch, &rows[i], sizeof(Row));
  }
};

// `to` is dense along rows and `from` along columns. Where the squares do not divide a side, the
// last overlaps its neighbour.
template <typename T>
void transpose(const Plane& to_plane, const Plane& from_plane, Extent extent) {
  constexpr int64_t kSide = Square<T>::kSide;
  constexpr int64_t kAhead = std::max<int64_t>(kSide, 8);
  const Plane to = {to_plane.data, kBytes<T>, to_plane.pitch};
  const Plane from = {from_plane.data, from_plane.step, kBytes<T>};
  for (int64_t left = 0; left < extent.width; left += kSide) {
    const int64_t x = std::min(left, extent.width - kSide);
    const bool look_ahead = x + kAhead + kSide <= extent.width;
    for (int64_t top = 0; top < extent.height; top += kSide) {
      const int64_t y = std::min(top, extent.height - kSide);
      if (look_ahead && top * kBytes<T> % kCacheLine == 0) {
        for (int64_t i = 0; i < kSide; ++i) prefetch(from.at(x + kAhead + i, y));
      }
      Square<T>::transpose(to.at(x, y), to.pitch, from.at(x, y), from.step);
    }
  }
}

template <typename T>
void fill_row(T* row, int64_t count, T value) {
  std::fill_n(row, count, value);
}

template <typename T>
void copy_plane_of(const Plane& to, const Plane& from, Extent extent) {
  if (from.step == 0 && from.pitch == 0 && to.is_contiguous(extent, kBytes<T>)) {
    vectorized<fill_row<T>, Isa::kAvx512>()(reinterpret_cast<T*>(to.data), extent.count(),
                                            *reinterpret_cast<const T*>(from.data));
    return;
  }
  if (to.step == kBytes<T> && from.pitch == kBytes<T> && extent.width > 1) {
    if (std::min(extent.width, extent.height) >= Square<T>::kSide) {
      vectorized<transpose<T>>()(to, from, extent);
      return;
    }
    if (extent.width <= 4 && to.is_contiguous(extent, kBytes<T>)) {
      vectorized<interleave_columns<T>>()(to, from, extent);
      return;
    }
  }
  if (extent.width < kShortPlaneRow && extent.height > extent.width) {
    vectorized<copy_rows<T>>()(to.transposed(), from.transposed(), extent.transposed());
  } else {
    vectorized<copy_rows<T>>()(to, from, extent);
  }
}

}  // namespace

void copy_plane(const Plane& to, const Plane& from, Extent extent, int64_t element_bytes) {
  visit_width(element_bytes, [&]<typename T>(T) { copy_plane_of<T>(to, from, extent); });
}

}  // namespace tsh::kernels::cpu
