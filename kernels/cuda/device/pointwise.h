#pragma once

#include <array>
#include <cstdint>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/cuda/device/pack.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

// In place of an index into Functors: the result is the first input, which makes a cast.
inline constexpr int kIdentity = -1;

template <typename F, typename T>
inline constexpr bool kComputesIn = [] {
  for (const Dtype dtype : kBasicDtypes) {
    if (F::kAccepted.contains(dtype) && arithmetic_dtype(dtype) == kDtypeOf<T>) return true;
  }
  return false;
}();

// Whether it takes dozens of instructions.
template <typename F>
inline constexpr bool kIsLong =
    Transcendentals::kContains<F> ||
    TypeList<TruncDivide, Fmod, Remainder, FloorDivide, Gcd, RoundScaled>::kContains<F>;

// Passes as many of the values as the functor takes.
template <typename F, typename T>
TSH_HOST_DEVICE T call_functor(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
  if constexpr (F::kArity == 1) {
    return static_cast<T>(F{}(a));
  } else if constexpr (F::kArity == 2) {
    return static_cast<T>(F{}(a, b));
  } else {
    return static_cast<T>(F{}(a, b, c));
  }
}

// Every functor, on operands of any dtype, for one arithmetic type. All threads branch alike on the
// functor and the dtypes, once for a whole pack; in return the build has seven kernels to compile
// instead of hundreds.
template <typename T>
struct Pointwise {
  static constexpr int kLanes = kLanesOf<T>;
  static constexpr int kMaxInputs = kMaxOperands - 1;
  using Values = Pack<T, kLanes>;
  using Inputs = std::array<Values, kMaxInputs>;

  Operands operands;
  PackWalk walk;
  int functor;
  std::array<T, kMaxInputs> scalars;  // The values of the inputs that have no data.

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      Inputs values;
      TSH_UNROLL
      for (int i = 0; i < kMaxInputs; ++i) values[i] = load_input(packs, i);
      apply_chosen(Functors{}, values);
      visit_dtype(operands[0].dtype, [&]<typename To>(To) {
        store(packs.address(operands, 0), convert_lanes<To>(values[0]));
      });
    });
  }

  TSH_HOST_DEVICE Values load_input(const Packs& packs, int input) const {
    const Operand& operand = operands[input + 1];
    if (operand.data == nullptr) return repeat<kLanes>(scalars[input]);
    return visit_dtype(operand.dtype, [&]<typename From>(From) {
      return convert_lanes<T>(load<From, kLanes>(packs.address(operands, input + 1)));
    });
  }

  // Leaves the result in values[0].
  template <typename... Members>
  TSH_HOST_DEVICE void apply_chosen(TypeList<Members...> /*list*/, Inputs& values) const {
    (void)((functor == Functors::kIndexOf<Members> && (apply<Members>(values), true)) || ...);
  }

  template <typename F>
  TSH_HOST_DEVICE static void apply([[maybe_unused]] Inputs& values) {
    if constexpr (kComputesIn<F, T> && kIsLong<F>) {
      // The lanes take turns in the first one's registers, so that the code is there only once.
      TSH_NO_UNROLL
      for (int turn = 0; turn < kLanes; ++turn) {
        const T result = call_functor<F>(values[0][0], values[1][0], values[2][0]);
        TSH_UNROLL
        for (int i = 0; i < F::kArity; ++i) {
          TSH_UNROLL
          for (int lane = 1; lane < kLanes; ++lane) values[i][lane - 1] = values[i][lane];
        }
        values[0][kLanes - 1] = result;
      }
    } else if constexpr (kComputesIn<F, T>) {
      TSH_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        values[0][lane] = call_functor<F>(values[0][lane], values[1][lane], values[2][lane]);
    }
  }
};

}  // namespace tsh::kernels::cuda
