#pragma once

#include <bit>
#include <cstdint>

#include "kernels/common/host_device.h"

namespace tsh::kernels::cuda {

// Division by a number that is known before the launch, as a multiplication and a shift (Granlund
// and Montgomery's method). A GPU takes some hundred instructions for a 64-bit division.
class Divider {
 public:
  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  Divider() = default;

  // `divisor` is positive. The multiplier is 2^(64 + shift) / divisor, rounded up to 65 bits. Its
  // top bit is always set, so it is left out here and stands for the addition in divide().
  explicit Divider(int64_t divisor)
      : divisor_(divisor),
        shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(divisor - 1)))),
        multiplier_(static_cast<uint64_t>((((Wide{1} << shift_) - divisor) << 64) / divisor) + 1) {}

  // `dividend` is not negative, which leaves the addition a bit to carry into.
  TSH_HOST_DEVICE Result divide(int64_t dividend) const {
    const auto bits = static_cast<uint64_t>(dividend);
    const auto high = static_cast<uint64_t>((Wide{bits} * multiplier_) >> 64);
    const auto quotient = static_cast<int64_t>((high + bits) >> shift_);
    return {quotient, dividend - quotient * divisor_};
  }

 private:
  using Wide = __uint128_t;

  int64_t divisor_ = 1;
  int shift_ = 0;
  uint64_t multiplier_ = 1;
};

}  // namespace tsh::kernels::cuda
