#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"

namespace tsh::kernels {

// The CPU uses the same algorithms as PyTorch's sort, topk and kthvalue, because they decide the
// order of equal elements. A GPU always sorts stably.
enum class SortMethod : uint8_t {
  kStable,
  kUnstable,
  kSelect,
  kSelectUnsorted,
  kSelectLast,  // Only the last of the wanted positions need be in its place.
};

struct Ordering {
  bool descending;
  SortMethod method;
};

// An unsigned number that is ordered as the element is, with -0 equal to 0 and NaN the greatest.
template <typename T>
TSH_HOST_DEVICE uint64_t sort_key(T element) {
  if constexpr (std::is_same_v<T, Bool>) {
    return convert<uint8_t>(element);
  } else if constexpr (std::is_class_v<T>) {
    return sort_key(widen(element));
  } else if constexpr (std::integral<T>) {
    return wrapping(int64_t{element}) - wrapping(int64_t{std::numeric_limits<T>::lowest()});
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    const auto bits = std::bit_cast<Bits>(element + 0);  // -0 + 0 is 0.
    return is_nan(element) ? ~Bits{0} : bits ^ ((bits & kSign) != 0 ? ~Bits{0} : kSign);
  }
}

// Keys differ in no more than this many of their low bits.
constexpr int sort_key_bits(Dtype dtype) {
  return 8 * static_cast<int>(element_size(arithmetic_dtype(dtype)));
}

}  // namespace tsh::kernels
