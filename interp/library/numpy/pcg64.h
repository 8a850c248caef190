#pragma once

// The bits behind np.random.default_rng: M. E. O'Neill's PCG XSL RR 128/64 generator, seeded
// through the variant of her seed_seq_fe hash that NumPy calls SeedSequence.

#include <cstdint>
#include <optional>
#include <span>

#include "interp/library/numpy/sampling.h"

namespace tsh::interp::numpy {

using UInt128 = unsigned __int128;

class Pcg64 final : public BitStream {
 public:
  explicit Pcg64(std::span<const uint32_t> entropy);

  uint64_t next_long();
  // The low half of a long, then its high half, even if whole longs are drawn in between.
  uint32_t next_word() override;
  double next_fraction() override { return static_cast<double>(next_long() >> 11) * 0x1p-53; }

 private:
  void advance();

  UInt128 state_ = 0;
  UInt128 increment_ = 0;
  std::optional<uint32_t> spare_word_;
};

}  // namespace tsh::interp::numpy
