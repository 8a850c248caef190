#pragma once

// A pack is the few elements of one operand that a thread holds at a time, one in each lane.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/common/element.h"
#include "kernels/cuda/device/thread.h"

namespace tsh::kernels::cuda {

// The most that one instruction loads or stores.
inline constexpr int kVectorBytes = 16;

template <typename T>
inline constexpr int kLanesOf = kVectorBytes / sizeof(T);

template <typename T, int Lanes>
struct alignas(std::min<size_t>(sizeof(T) * Lanes, kVectorBytes)) Pack : std::array<T, Lanes> {};

// The bytes of a pack, in whole words. A thread loads all of these that it needs before it takes
// any apart, as it would otherwise wait for each load before it issued the next.
template <typename T, int Lanes>
using Raw = std::conditional_t<(sizeof(T) * Lanes < 4), Pack<uint16_t, 1>,
                               Pack<uint32_t, (sizeof(T) * Lanes + 3) / 4>>;

// unpack and raw_of move narrow elements by shifts. Given a bit_cast, nvcc would keep each element
// in a register of its own from the load on.
template <typename T, int Lanes>
TSH_HOST_DEVICE Pack<T, Lanes> unpack(const Raw<T, Lanes>& raw) {
  if constexpr (sizeof(T) >= 4) {
    return std::bit_cast<Pack<T, Lanes>>(raw);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>;
    Pack<T, Lanes> pack;
    TSH_UNROLL
    for (int lane = 0, byte = 0; lane < Lanes; ++lane, byte += sizeof(T))
      pack[lane] = std::bit_cast<T>(static_cast<Bits>(raw[byte / 4] >> 8 * (byte % 4)));
    return pack;
  }
}

template <typename T, int Lanes>
TSH_HOST_DEVICE Raw<T, Lanes> raw_of(const Pack<T, Lanes>& pack) {
  if constexpr (sizeof(T) >= 4 || std::is_same_v<Pack<T, Lanes>, Raw<T, Lanes>>) {
    return std::bit_cast<Raw<T, Lanes>>(pack);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>;
    Raw<T, Lanes> raw{};
    TSH_UNROLL
    for (int lane = 0, byte = 0; lane < Lanes; ++lane, byte += sizeof(T))
      raw[byte / 4] |= uint32_t{std::bit_cast<Bits>(pack[lane])} << 8 * (byte % 4);
    return raw;
  }
}

// Where a pack lies in memory. Lanes from `count` on hold no element.
struct PackAddress {
  std::byte* first;
  int64_t stride;
  int count;

  template <typename T>
  TSH_HOST_DEVICE T& at(int lane) const {
    return *reinterpret_cast<T*>(first + lane * stride);
  }

  template <typename T, int Lanes>
  TSH_HOST_DEVICE bool is_vector() const {
    return sizeof(Pack<T, Lanes>) <= kVectorBytes && count == Lanes && stride == sizeof(T) &&
           reinterpret_cast<uintptr_t>(first) % alignof(Pack<T, Lanes>) == 0;
  }
};

// Lanes without an element are zero.
template <typename T, int Lanes>
TSH_HOST_DEVICE Pack<T, Lanes> load(const PackAddress& from) {
  if (from.is_vector<T, Lanes>()) return from.at<Pack<T, Lanes>>(0);
  Pack<T, Lanes> pack{};
  TSH_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) {
    if (lane < from.count) pack[lane] = from.at<T>(lane);
  }
  return pack;
}

// Stores to the lanes for which `selected(lane)` holds, and touches no other byte.
template <typename T, int Lanes, typename Selection>
TSH_HOST_DEVICE void store_where(const PackAddress& to, const Pack<T, Lanes>& pack,
                                 Selection selected) {
  bool whole = to.is_vector<T, Lanes>();
  TSH_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) whole = whole && selected(lane);
  if (whole) {
    to.at<Pack<T, Lanes>>(0) = pack;
    return;
  }
  TSH_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) {
    if (lane < to.count && selected(lane)) to.at<T>(lane) = pack[lane];
  }
}

template <typename T, int Lanes>
TSH_HOST_DEVICE void store(const PackAddress& to, const Pack<T, Lanes>& pack) {
  store_where(to, pack, [](int) { return true; });
}

template <typename T>
TSH_HOST_DEVICE void store_as(Dtype dtype, std::byte* to, T value) {
  visit_dtype(dtype, [&]<typename To>(To) { *reinterpret_cast<To*>(to) = convert<To>(value); });
}

template <int Lanes, typename T>
TSH_HOST_DEVICE Pack<T, Lanes> repeat(T value) {
  Pack<T, Lanes> pack;
  TSH_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) pack[lane] = value;
  return pack;
}

template <typename To, typename From, int Lanes>
TSH_HOST_DEVICE Pack<To, Lanes> convert_lanes(const Pack<From, Lanes>& pack) {
  Pack<To, Lanes> converted;
  TSH_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) converted[lane] = convert<To>(pack[lane]);
  return converted;
}

}  // namespace tsh::kernels::cuda
