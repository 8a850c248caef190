#pragma once

// The kernels for long rows in which every operand is contiguous and aligned. They spend so few
// instructions on each vector that the memory alone limits them. Other loops walk packs (walk.h).

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/device/byte_lanes.h"
#include "kernels/cuda/device/pointwise.h"

namespace tsh::kernels::cuda {

inline constexpr int kStreamThreads = 128;

// One thread's packs, which are kStreamThreads apart so that those of a warp are neighbours.
struct Share {
  Offsets row;
  uint32_t first;  // Its first pack's position in the row.
  int left;        // How many packs the stretch has from there on.

  TSH_HOST_DEVICE bool has(int pack) const { return pack * kStreamThreads < left; }

  template <typename Vector>
  TSH_HOST_DEVICE Vector& at(const Operands& operands, int operand, int pack) const {
    return (reinterpret_cast<Vector*>(operands[operand].data + row[operand]) +
            first)[pack * kStreamThreads];
  }

  // A pack past the end of the row is `otherwise`.
  template <int Packs, typename Vector>
  TSH_HOST_DEVICE std::array<Vector, Packs> load(const Operands& operands, int operand,
                                                 const Vector& otherwise) const {
    std::array<Vector, Packs> vectors;
    TSH_UNROLL
    for (int i = 0; i < Packs; ++i) {
      vectors[i] = otherwise;
      if (has(i) && operands[operand].data != nullptr)
        vectors[i] = at<Vector>(operands, operand, i);
    }
    return vectors;
  }

  template <typename T, int Lanes>
  TSH_HOST_DEVICE void store(const Operands& operands, int pack,
                             const Pack<T, Lanes>& values) const {
    if (has(pack)) at<Raw<T, Lanes>>(operands, 0, pack) = raw_of(values);
  }
};

// Each block takes a stretch of one row.
struct StreamWalk {
  Divider blocks_per_row;
  uint32_t last_stretch;  // The only one that may not be full.
  int packs_in_last;
  Nest rows;

  template <int Packs>
  TSH_HOST_DEVICE Share share_of(const Thread& thread) const {
    constexpr int kStretch = Packs * kStreamThreads;
    Share share = {};
    auto stretch = static_cast<uint32_t>(thread.block);
    if (rows.rank > 0) {
      const auto [row, within] = blocks_per_row.divide(thread.block);
      share.row = rows.locate(row);
      stretch = static_cast<uint32_t>(within);
    }
    share.first = stretch * kStretch + static_cast<uint32_t>(thread.index);
    share.left = (stretch == last_stretch ? packs_in_last : kStretch) - thread.index;
    return share;
  }
};

using Vector = Raw<uint8_t, kVectorBytes>;

// StreamFill and StreamCopy move whole vectors, so they serve elements of any width.
struct StreamFill {
  static constexpr int kPacks = 4;

  Operands operands;
  StreamWalk walk;
  Vector repeated;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const Share share = walk.share_of<kPacks>(thread);
    TSH_UNROLL
    for (int i = 0; i < kPacks; ++i) share.store(operands, i, repeated);
  }
};

struct StreamCopy {
  static constexpr int kPacks = 4;

  Operands operands;
  StreamWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const Share share = walk.share_of<kPacks>(thread);
    const auto vectors = share.load<kPacks>(operands, 1, Vector{});
    TSH_UNROLL
    for (int i = 0; i < kPacks; ++i) share.store(operands, i, vectors[i]);
  }
};

// The offsets of operand 1 are distances from the diagonal: see TrianglePlan.
template <typename Word>
struct StreamTriangle {
  static constexpr int kPacks = 4;
  static constexpr int kLanes = kLanesOf<Word>;

  Operands operands;
  StreamWalk walk;
  int64_t kept_distance;
  int step;  // Of the distance along a row: 1, -1, or 0 if the row crosses the matrices.

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const Share share = walk.share_of<kPacks>(thread);
    // Within a share, the distance changes by less than this, so the rest can be done in 32 bits.
    constexpr int64_t kReach = kPacks * kStreamThreads * kLanes;
    const int64_t start = share.row[1] + int64_t{share.first} * kLanes * step;
    const auto excess = static_cast<int>(std::clamp(start - kept_distance, -kReach, +kReach));
    const auto is_zeroed = [&](int pack, int lane) {
      return excess + (pack * kStreamThreads * kLanes + lane) * step > 0;
    };
    int crossed = -1;  // The diagonal crosses at most one pack of a row.
    TSH_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      const bool first = is_zeroed(i, 0);
      const bool last = is_zeroed(i, kLanes - 1);
      if (first && last) share.store(operands, i, Vector{});
      if (first != last) crossed = i;
    }
    if (crossed < 0 || !share.has(crossed)) return;
    auto& pack = share.at<Pack<Word, kLanes>>(operands, 0, crossed);
    TSH_NO_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (is_zeroed(crossed, lane)) pack[lane] = 0;
    }
  }
};

// To any dtype that is as wide as `Word`.
template <typename From, typename Word>
struct StreamCast {
  static constexpr int kLanes = std::min(kLanesOf<From>, kLanesOf<Word>);
  static constexpr int kPacks = kLanes > 4 ? 2 : 4;

  Operands operands;
  StreamWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const Share share = walk.share_of<kPacks>(thread);
    const auto raw = share.load<kPacks>(operands, 1, Raw<From, kLanes>{});
    visit_dtype(operands[0].dtype, [&]<typename To>(To) {
      if constexpr (sizeof(To) == sizeof(Word) && !std::is_same_v<To, From>) {
        TSH_UNROLL
        for (int i = 0; i < kPacks; ++i)
          share.store(operands, i, convert_lanes<To>(unpack<From, kLanes>(raw[i])));
      }
    });
  }
};

// The functors that stream. A kernel needs the registers of the largest one in its group.
using Arithmetic =
    TypeList<Add, Multiply, Subtract, AddScaled, Relu, Maximum, Minimum, Negate, Abs>;
using Logic = TypeList<BitwiseAnd, BitwiseOr, BitwiseXor>;  // For bools, in place of Arithmetic.
using Comparisons = TypeList<Greater, Equal, Less, GreaterEqual, LessEqual, NotEqual>;
using Activations = TypeList<Exp, Divide, Sqrt, Log, Tanh, Sigmoid>;

// A functor of `Group` on inputs that are numbers or have the elements `In`. A third is a number.
template <typename In, typename Group>
struct StreamMap {
  static constexpr int kRegisters = std::is_same_v<Group, Activations> ? 64 : 40;
  static constexpr int kPacks = 2;
  static constexpr int kLanes = kLanesOf<In>;
  // A number beside 16-bit floats is not rounded to 16 bits, so it cannot stand in a pack of them.
  static constexpr bool kIsWidened = std::is_same_v<In, Float16> || std::is_same_v<In, BFloat16>;
  using T =
      std::conditional_t<kIsWidened, float, std::conditional_t<std::is_class_v<In>, uint8_t, In>>;
  using Input = Raw<In, kLanes>;
  using Output = std::conditional_t<std::is_same_v<Group, Comparisons>, Raw<Bool, kLanes>, Input>;

  Operands operands;
  StreamWalk walk;
  int functor;
  std::array<T, kMaxOperands - 1> scalars;  // The values of the inputs that have no data.
  std::array<Input, 2> repeated;            // The first two of those as packs, unless kIsWidened.

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    const Share share = walk.share_of<kPacks>(thread);
    const auto first = share.load<kPacks>(operands, 1, repeated[0]);
    const auto second = share.load<kPacks>(operands, 2, repeated[1]);
    TSH_UNROLL
    for (int i = 0; i < kPacks; ++i)
      share.store(operands, i, apply_chosen(Group{}, as_truths(first[i]), as_truths(second[i])));
  }

  // Bools compute as bytes of 0 and 1. Any other element is left as it is.
  TSH_HOST_DEVICE static Input as_truths(Input words) {
    if constexpr (std::is_same_v<In, Bool>) {
      TSH_UNROLL
      for (uint32_t& word : words) word = bytes_not_zero(word);
    }
    return words;
  }

  TSH_HOST_DEVICE Pack<T, kLanes> values_of(int input, const Input& raw) const {
    if (kIsWidened && operands[input + 1].data == nullptr) return repeat<kLanes>(scalars[input]);
    return convert_lanes<T>(unpack<In, kLanes>(raw));
  }

  template <typename F, typename... Others>
  TSH_HOST_DEVICE Output apply_chosen(TypeList<F, Others...> /*group*/, const Input& first,
                                      const Input& second) const {
    if constexpr (sizeof...(Others) > 0) {
      if (functor != Functors::kIndexOf<F>)
        return apply_chosen(TypeList<Others...>{}, first, second);
    }
    return apply<F>(first, second);
  }

  template <typename F>
  TSH_HOST_DEVICE Output apply(const Input& first, const Input& second) const {
    [[maybe_unused]] const Pack<T, kLanes> a = values_of(0, first);
    [[maybe_unused]] const Pack<T, kLanes> b = values_of(1, second);
    Output output{};
    if constexpr (Logic::kContains<F>) {
      TSH_UNROLL
      for (int i = 0; i < kLanes / 4; ++i) output[i] = F{}(first[i], second[i]);
    } else if constexpr (std::is_same_v<F, Add> && sizeof(In) == 1) {
      TSH_UNROLL
      for (int i = 0; i < kLanes / 4; ++i) output[i] = add_bytes(first[i], second[i]);
    } else if constexpr (F::kPredicate && sizeof(In) == 1) {
      TSH_UNROLL
      for (int i = 0; i < kLanes / 4; ++i) output[i] = compare_bytes<F, T>(first[i], second[i]);
    } else if constexpr (F::kPredicate) {
      TSH_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        if (F{}(a[lane], b[lane])) output[lane / 4] |= 1U << 8 * (lane % 4);
      }
    } else if constexpr (kComputesIn<F, T>) {
      Pack<In, kLanes> results;
      TSH_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        results[lane] = convert<In>(call_functor<F>(a[lane], b[lane], scalars[2]));
      output = raw_of(results);
    }
    return output;
  }
};

}  // namespace tsh::kernels::cuda
