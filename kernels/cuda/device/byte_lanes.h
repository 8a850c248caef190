#pragma once

// Works on the four bytes of a word at once. Taking them out and putting them back would cost
// several times as much. A truth is a byte of 0 or 1.

#include <cstdint>
#include <type_traits>

#include "kernels/common/host_device.h"

namespace tsh::kernels::cuda {

inline constexpr uint32_t kLowBits = 0x01010101;
inline constexpr uint32_t kHighBits = 0x80808080;

TSH_HOST_DEVICE inline uint32_t bytes_not_zero(uint32_t word) {
  return (((word & ~kHighBits) + ~kHighBits) | word) >> 7 & kLowBits;
}

// The high bits are added apart, so that nothing carries into a neighbour.
TSH_HOST_DEVICE inline uint32_t add_bytes(uint32_t a, uint32_t b) {
  return ((a & ~kHighBits) + (b & ~kHighBits)) ^ ((a ^ b) & kHighBits);
}

// A subtraction compares the low seven bits, and with the high bits set it borrows from no
// neighbour. Where the high bits differ, they decide.
TSH_HOST_DEVICE inline uint32_t bytes_at_least(uint32_t a, uint32_t b) {
  const uint32_t by_low_bits = (a | kHighBits) - (b & ~kHighBits);
  return ((a & ~b) | (~(a ^ b) & by_low_bits)) >> 7 & kLowBits;
}

template <typename Comparison, typename Byte>
TSH_HOST_DEVICE uint32_t compare_bytes(uint32_t a, uint32_t b) {
  constexpr uint32_t kBias = std::is_signed_v<Byte> ? kHighBits : 0;
  const uint32_t at_least = bytes_at_least(a ^ kBias, b ^ kBias);
  const uint32_t at_most = bytes_at_least(b ^ kBias, a ^ kBias);
  const Comparison holds;
  return (holds(0, 1) ? at_least ^ kLowBits : 0) | (holds(0, 0) ? at_least & at_most : 0) |
         (holds(1, 0) ? at_most ^ kLowBits : 0);
}

}  // namespace tsh::kernels::cuda
