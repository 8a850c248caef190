// The generator behind the module random.

#include <algorithm>
#include <random>

#include "interp/library/python/python.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"

namespace tsh::interp {
namespace {

// A seed sequence that fills the state as CPython does: by the Mersenne Twister's init_by_array,
// with the 32-bit words of the seed's magnitude for the key.
struct PythonSeed {
  using result_type = uint32_t;

  void generate(uint32_t* state, const uint32_t* end) const {
    const auto size = static_cast<uint32_t>(end - state);
    const auto before = [&](uint32_t i) { return state[i - 1] ^ (state[i - 1] >> 30U); };
    state[0] = 19650218;
    for (uint32_t i = 1; i < size; ++i) state[i] = 1812433253U * before(i) + i;

    uint32_t at = 1;
    const auto mix = [&](uint32_t factor, uint32_t addend) {
      state[at] = (state[at] ^ (before(at) * factor)) + addend;
      if (++at < size) return;
      state[0] = state[size - 1];
      at = 1;
    };
    const uint32_t key_size = magnitude >> 32U != 0 ? 2 : 1;
    for (uint32_t step = 0; step < size; ++step) {
      const uint32_t word = step % key_size;
      mix(1664525, static_cast<uint32_t>(magnitude >> (32 * word)) + word);
    }
    for (uint32_t step = 1; step < size; ++step) mix(1566083941, -at);
    state[0] = 0x8000'0000;
  }

  uint64_t magnitude;
};

}  // namespace

Value make_mersenne_twister(const Bound& args) {
  const int64_t seed = to_index(args[0]);
  PythonSeed sequence = {magnitude(seed)};
  return make_native("next_word", "", [engine = std::mt19937(sequence)](const Bound&) mutable {
    return Value::integer(static_cast<int64_t>(engine()));
  });
}

}  // namespace tsh::interp
