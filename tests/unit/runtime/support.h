#pragma once

#include <string>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/context.h"
#include "runtime/core/tensor.h"
#include "runtime/geometry/index_walk.h"
#include "tests/unit/kernels/random_layout.h"

namespace tsh::testing {

using kernels::testing::Ints;
using kernels::testing::Random;

inline Ints ints(IntSpan values) { return {values.begin(), values.end()}; }

inline std::vector<Ints> all_indices(IntSpan sizes) {
  std::vector<Ints> indices;
  walk_indices(sizes, [&](IntSpan index) {
    indices.push_back(ints(index));
    return true;
  });
  return indices;
}

inline std::vector<std::byte> bytes_of(const Storage& storage) {
  return {storage.data(), storage.data() + storage.nbytes()};
}

// Strides that slices, steps and transposes give, or else any small ones: those of expand, unfold
// and as_strided.
inline Layout random_layout(Random& random, const Ints& sizes) {
  Layout layout = SizesAndStrides(sizes, sizes);
  if (random.one_in(3)) {
    for (int64_t& stride : layout.strides()) stride = random.between(0, 4);
    return layout;
  }
  Ints order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  int64_t stride = 1;
  for (const int64_t dim : order) {
    if (random.one_in(4)) stride += random.between(1, 2);
    layout.strides()[dim] = stride;
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return layout;
}

inline std::string describe(const Tensor& tensor) {
  return fmt::format("{} sizes {} strides {} offset {}", name_of(tensor.dtype()),
                     tuple_text(tensor.sizes()), tuple_text(tensor.strides()), tensor.offset());
}

}  // namespace tsh::testing
