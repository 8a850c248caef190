#include "interp/library/numpy/pcg64.h"

#include <array>
#include <bit>
#include <utility>

namespace tsh::interp::numpy {
namespace {

constexpr UInt128 kPcgMultiplier = UInt128{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;

uint32_t folded_word(uint32_t word) { return word ^ word >> 16; }

// A multiplicative hash whose multiplier changes with each use.
struct SeedHash {
  uint32_t operator()(uint32_t word) {
    word ^= multiplier;
    multiplier *= step;
    return folded_word(word * multiplier);
  }

  uint32_t multiplier;
  uint32_t step;
};

// Mixes the entropy into a pool of four words, and draws four longs from the pool.
std::array<uint64_t, 4> seed_sequence(std::span<const uint32_t> entropy) {
  std::array<uint32_t, 4> pool{};
  SeedHash hash_in = {0x43b0d7e5, 0x931e8875};
  const auto stir = [&](uint32_t& into, uint32_t word) {
    into = folded_word(0xca01f9ddU * into - 0x4973f715U * hash_in(word));
  };
  for (size_t i = 0; i < pool.size(); ++i) pool[i] = hash_in(i < entropy.size() ? entropy[i] : 0);
  for (const uint32_t& from : pool) {
    for (uint32_t& into : pool) {
      if (&into != &from) stir(into, from);
    }
  }
  for (size_t i = pool.size(); i < entropy.size(); ++i) {
    for (uint32_t& into : pool) stir(into, entropy[i]);
  }

  SeedHash hash_out = {0x8b51f9dd, 0x58f38ded};
  std::array<uint64_t, 4> longs{};
  for (size_t i = 0; i < 2 * longs.size(); ++i)
    longs[i / 2] |= uint64_t{hash_out(pool[i % pool.size()])} << (i % 2 * 32);
  return longs;
}

}  // namespace

Pcg64::Pcg64(std::span<const uint32_t> entropy) {
  const std::array<uint64_t, 4> longs = seed_sequence(entropy);
  increment_ = (UInt128{longs[2]} << 64 | longs[3]) << 1 | 1;
  advance();
  state_ += UInt128{longs[0]} << 64 | longs[1];
  advance();
}

void Pcg64::advance() { state_ = state_ * kPcgMultiplier + increment_; }

uint64_t Pcg64::next_long() {
  advance();
  return std::rotr(static_cast<uint64_t>(state_ >> 64 ^ state_), static_cast<int>(state_ >> 122));
}

uint32_t Pcg64::next_word() {
  if (spare_word_) return *std::exchange(spare_word_, std::nullopt);
  const uint64_t halves = next_long();
  spare_word_ = static_cast<uint32_t>(halves >> 32);
  return static_cast<uint32_t>(halves);
}

}  // namespace tsh::interp::numpy
