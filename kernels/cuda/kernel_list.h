#pragma once

#include <cstdint>

#include "kernels/common/functors.h"
#include "kernels/cuda/device/copy.h"
#include "kernels/cuda/device/fill.h"
#include "kernels/cuda/device/indexing.h"
#include "kernels/cuda/device/pointwise.h"
#include "kernels/cuda/device/reduce.h"
#include "kernels/cuda/device/segments.h"
#include "kernels/cuda/device/sequence.h"
#include "kernels/cuda/device/sort.h"

namespace tsh::kernels::cuda {

// Every driver compiles exactly these, and a launch names one by its index.
// clang-format off
using Kernels = TypeList<
    Fill<uint8_t>, Fill<uint16_t>, Fill<uint32_t>, Fill<uint64_t>,
    ZeroTriangle<uint8_t>, ZeroTriangle<uint16_t>, ZeroTriangle<uint32_t>, ZeroTriangle<uint64_t>,
    Copy<uint8_t>, Copy<uint16_t>, Copy<uint32_t>, Copy<uint64_t>,
    TransposingCopy<uint8_t>, TransposingCopy<uint16_t>, TransposingCopy<uint32_t>,
    TransposingCopy<uint64_t>,
    Pointwise<uint8_t>, Pointwise<int8_t>, Pointwise<int16_t>, Pointwise<int32_t>,
    Pointwise<int64_t>, Pointwise<float>, Pointwise<double>,
    Tabulate<CountedIntegers>, Tabulate<CountedReals>, Tabulate<EvenlySpaced>, Enumerate,
    Reduce<int64_t>, Reduce<double>, Scan, Dot,
    Gather<uint8_t>, Gather<uint16_t>, Gather<uint32_t>, Gather<uint64_t>,
    AddOffsets, FillPicked, ScatterRuns, Unravel,
    SortKeys, RecordGroups, MergeGroups>;
// clang-format on

// What every GPU that we build for allows.
inline constexpr int64_t kMaxBlocks = INT32_MAX;
inline constexpr size_t kMaxParameterBytes = 4096;
inline constexpr size_t kMaxSharedBytes = size_t{48} * 1024;

}  // namespace tsh::kernels::cuda
