#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/functors.h"
#include "kernels/cuda/device/copy.h"
#include "kernels/cuda/device/fill.h"
#include "kernels/cuda/device/indexing.h"
#include "kernels/cuda/device/pointwise.h"
#include "kernels/cuda/device/reduce.h"
#include "kernels/cuda/device/segments.h"
#include "kernels/cuda/device/sequence.h"
#include "kernels/cuda/device/sort.h"
#include "kernels/cuda/device/stream.h"
#include "kernels/cuda/device/sum.h"

namespace tsh::kernels::cuda {

template <typename... First, typename... Second>
constexpr TypeList<First..., Second...> operator+(TypeList<First...>, TypeList<Second...>) {
  return {};
}

template <template <typename> typename Kernel>
inline constexpr TypeList<Kernel<uint8_t>, Kernel<uint16_t>, Kernel<uint32_t>, Kernel<uint64_t>>
    kForEachWidth;

template <typename T>
inline constexpr TypeList<
    StreamCast<T, uint8_t>, StreamCast<T, uint16_t>, StreamCast<T, uint32_t>,
    StreamCast<T, uint64_t>,
    StreamMap<T, std::conditional_t<std::is_same_v<T, Bool>, Logic, Arithmetic>>,
    StreamMap<T, Comparisons>, SumRows<T>, SumColumns<T>>
    kForElement;

// Every driver compiles exactly these, and a launch names one by its index.
// clang-format off
using Kernels = decltype(
    kForEachWidth<Fill> + kForEachWidth<ZeroTriangle> + kForEachWidth<Copy> +
    kForEachWidth<TransposingCopy> + kForEachWidth<Gather> + kForEachWidth<StreamTriangle> +
    kForElement<Bool> + kForElement<uint8_t> + kForElement<int8_t> + kForElement<int16_t> +
    kForElement<int32_t> + kForElement<int64_t> + kForElement<Float16> + kForElement<BFloat16> +
    kForElement<float> + kForElement<double> +
    TypeList<
        StreamFill, StreamCopy,
        StreamMap<Float16, Activations>, StreamMap<BFloat16, Activations>,
        StreamMap<float, Activations>,
        Pointwise<uint8_t>, Pointwise<int8_t>, Pointwise<int16_t>, Pointwise<int32_t>,
        Pointwise<int64_t>, Pointwise<float>, Pointwise<double>,
        Tabulate<CountedIntegers>, Tabulate<CountedReals>, Tabulate<EvenlySpaced>, Enumerate,
        Reduce<int64_t>, Reduce<double>, Scan, Dot,
        AddOffsets, FillPicked, ScatterRuns, Unravel,
        SortKeys, RecordGroups, MergeGroups>());
// clang-format on

// What every GPU that we build for allows.
inline constexpr size_t kMaxParameterBytes = 4096;
inline constexpr size_t kMaxSharedBytes = size_t{48} * 1024;

}  // namespace tsh::kernels::cuda
