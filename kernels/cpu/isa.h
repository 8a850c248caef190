#pragma once

// Choosing the instruction set at run time.
//
// A loop is written once, in plain C++. `vectorized<loop>()` inlines it into one wrapper for each
// instruction set and returns the best that the processor has. Only the wrappers carry a target, so
// the linker can never pick an AVX copy of some shared inline function for baseline code.

#include <algorithm>
#include <cstdint>

// Promises that no iteration of the next loop reads what another writes. Unlike __restrict, it lets
// an output be its own input.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define TSH_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define TSH_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace tsh::kernels::cpu {

enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

Isa detect_isa();

// Tests lower this to run the narrower loops.
inline constinit Isa isa_limit = Isa::kAvx512;

inline Isa active_isa() {
  static const Isa detected = detect_isa();
  return std::min(detected, isa_limit);
}

template <auto Loop>
struct Variants;

template <typename... Args, void (*Loop)(Args...)>
struct Variants<Loop> {
  [[gnu::flatten]] static void baseline(Args... args) { Loop(args...); }
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2,fma")]] static void avx2(Args... args) { Loop(args...); }
  [[gnu::flatten, gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")]]
  static void avx512(Args... args) {
    Loop(args...);
  }
#endif
};

// Each variant costs build time, so only the loops that gain most ask for AVX-512.
template <auto Loop, Isa Widest = Isa::kAvx2>
decltype(Loop) vectorized() {
#ifdef __x86_64__
  if constexpr (Widest == Isa::kAvx512) {
    if (active_isa() == Isa::kAvx512) return Variants<Loop>::avx512;
  }
  if (active_isa() >= Isa::kAvx2) return Variants<Loop>::avx2;
#endif
  return Variants<Loop>::baseline;
}

}  // namespace tsh::kernels::cpu
