#pragma once

// Seeded random tensors for testing kernels. Each lies in a buffer of its own, with guard bytes
// around it and in its gaps, so comparing two whole buffers also finds stray stores.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "kernels/common/element.h"
#include "kernels/common/strided_view.h"

namespace tsh::kernels::testing {

using Ints = std::vector<int64_t>;

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }

  template <typename Choices>
  auto pick(const Choices& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  template <typename Items>
  void shuffle(Items& items) {
    std::shuffle(items.begin(), items.end(), engine_);
  }

 private:
  std::mt19937_64 engine_;
};

inline int64_t count_of(const Ints& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

// Calls `visit(index)` for every index of `sizes`, in row-major order.
template <typename Visit>
void for_each_index(const Ints& sizes, Visit visit) {
  Ints index(sizes.size());
  for (int64_t left = count_of(sizes); left > 0; --left) {
    visit(index);
    for (size_t d = sizes.size(); d-- > 0 && ++index[d] == sizes[d];) index[d] = 0;
  }
}

// Sizes that cluster around powers of two, where vectors, blocks and tiles end.
inline Ints random_sizes(Random& random, int64_t rank, int64_t max_count) {
  Ints sizes(rank);
  int64_t room = max_count;
  for (int64_t& size : sizes) {
    const int64_t near_edge = (int64_t{1} << random.between(3, 12)) + random.between(-1, 1);
    size = random.one_in(2) ? random.between(1, 5) : near_edge;
    if (size > room) size = random.between(1, room);
    room /= size;
  }
  random.shuffle(sizes);
  return sizes;
}

struct Layout {
  Ints sizes;
  Ints strides;
};

inline Layout contiguous_layout(const Ints& sizes) {
  Layout layout = {sizes, Ints(sizes.size(), 1)};
  for (size_t d = sizes.size(); d-- > 1;) layout.strides[d - 1] = layout.strides[d] * sizes[d];
  return layout;
}

// Perhaps permuted, stepped and padded, but no two indices share an element.
inline Layout random_output_layout(Random& random, const Ints& sizes) {
  Layout layout = contiguous_layout(sizes);
  if (random.one_in(4)) return layout;
  Ints order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.one_in(2)) random.shuffle(order);
  int64_t stride = random.one_in(4) ? random.between(2, 5) : 1;
  for (const int64_t d : order) {
    layout.strides[d] = stride;
    stride = stride * sizes[d] + (random.one_in(4) ? random.between(1, 3) : 0);
  }
  return layout;
}

// May also be flipped or expanded.
inline Layout random_input_layout(Random& random, const Ints& sizes) {
  Layout layout = random_output_layout(random, sizes);
  for (int64_t& stride : layout.strides) {
    if (random.one_in(10)) stride = -stride;
    if (random.one_in(10)) stride = 0;
  }
  return layout;
}

// Small strides, so that indices are likely to share elements.
inline Layout random_overlapping_layout(Random& random, const Ints& sizes) {
  Layout layout = {sizes, Ints(sizes.size())};
  for (int64_t& stride : layout.strides) stride = random.between(0, 3);
  return layout;
}

// Mostly small numbers, among which ties and zeros are common; sometimes any bits or an extreme.
template <typename T>
T random_element(Random& random) {
  using Limits = std::numeric_limits<double>;
  static constexpr std::array kExtremes = {
      0.0,    -0.0,    Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), 1e-40,
      0x1p31, -0x1p63,
  };
  if (random.one_in(8)) {
    const uint64_t bits = random.bits();
    T value;
    std::memcpy(&value, &bits, sizeof(T));
    return value;
  }
  if (random.one_in(16)) return convert<T>(random.pick(kExtremes));
  if (random.one_in(2)) return convert<T>(random.between(-3, 3));
  return convert<T>(static_cast<double>(random.between(-10000, 10000)) / 97);
}

// Copying one copies its buffer, which is how a test gets a twin for the reference to write to.
class GuardedTensor {
 public:
  // Every byte starts as a guard byte.
  GuardedTensor(Random& random, Dtype dtype, Layout layout, bool is_aligned = false)
      : dtype_(dtype),
        layout_(std::move(layout)),
        origin_(kGuardElements + (is_aligned ? 0 : random.between(0, 15))) {
    int64_t after = 1 + kGuardElements;
    for (size_t d = 0; d < sizes().size(); ++d) {
      const int64_t reach = std::max<int64_t>(sizes()[d] - 1, 0) * layout_.strides[d];
      (reach < 0 ? origin_ : after) += std::abs(reach);
    }
    buffer_.assign((origin_ + after) * element_size(dtype), kGuardByte);
  }

  Dtype dtype() const { return dtype_; }
  const Ints& sizes() const { return layout_.sizes; }
  std::vector<std::byte>& buffer() { return buffer_; }

  StridedView view() { return view_in(buffer_.data()); }

  // The same view of a copy of the buffer, such as one on a device.
  StridedView view_in(std::byte* buffer) const {
    return {buffer + origin_ * element_size(dtype_), dtype_, layout_.sizes, layout_.strides};
  }

  // Broadcasts: `index` may have more dimensions, and any position where the size is 1.
  std::byte* at(const Ints& index) {
    const int64_t* position = index.data() + (index.size() - sizes().size());
    const int64_t* size = layout_.sizes.data();
    int64_t element = origin_;
    for (const int64_t stride : layout_.strides) {
      element += *size++ == 1 ? 0 : *position * stride;
      ++position;
    }
    return buffer_.data() + element * element_size(dtype_);
  }

  template <typename T>
  T get(const Ints& index) {
    return load<T>(at(index));
  }

  template <typename T>
  void set(const Ints& index, T value) {
    visit_dtype(dtype_, [&]<typename Element>(Element) {
      const auto element = convert<Element>(value);
      std::memcpy(at(index), &element, sizeof(element));
    });
  }

  void randomize(Random& random) {
    visit_dtype(dtype_, [&]<typename T>(T) {
      for_each_index(sizes(), [&](const Ints& index) {
        const T element = random_element<T>(random);
        std::memcpy(at(index), &element, sizeof(element));
      });
    });
  }

  // Compares whole buffers bit for bit, except that any NaN matches any other. Returns an empty
  // string if they agree.
  std::string difference_from(const GuardedTensor& expected) const {
    if (std::memcmp(buffer_.data(), expected.buffer_.data(), buffer_.size()) == 0) return "";
    const int64_t width = element_size(dtype_);
    for (int64_t byte = 0; byte < std::ssize(buffer_); byte += width) {
      if (std::memcmp(&buffer_[byte], &expected.buffer_[byte], width) == 0) continue;
      const auto ours = load<double>(&buffer_[byte]);
      const auto theirs = expected.load<double>(&expected.buffer_[byte]);
      if (std::isnan(ours) && std::isnan(theirs)) continue;
      return describe() + " has " + std::to_string(ours) + " for " + std::to_string(theirs) +
             " at offset " + std::to_string(byte / width - origin_);
    }
    return "";
  }

  std::string describe() const {
    std::string text(name_of(dtype_));
    for (size_t d = 0; d < sizes().size(); ++d) {
      text += " [" + std::to_string(sizes()[d]) + " by " + std::to_string(layout_.strides[d]) + "]";
    }
    return text;
  }

 private:
  static constexpr int64_t kGuardElements = 64;
  static constexpr std::byte kGuardByte{0xA5};

  template <typename T>
  T load(const std::byte* address) const {
    return visit_dtype(dtype_, [&]<typename Element>(Element element) {
      std::memcpy(&element, address, sizeof(element));
      return convert<T>(element);
    });
  }

  Dtype dtype_;
  Layout layout_;
  int64_t origin_;  // In elements.
  std::vector<std::byte> buffer_;
};

// Random values in a random input layout.
inline GuardedTensor random_input(Random& random, Dtype dtype, const Ints& sizes) {
  GuardedTensor tensor(random, dtype, random_input_layout(random, sizes));
  tensor.randomize(random);
  return tensor;
}

// Guard bytes in a random output layout.
inline GuardedTensor random_output(Random& random, Dtype dtype, const Ints& sizes) {
  return {random, dtype, random_output_layout(random, sizes)};
}

}  // namespace tsh::kernels::testing
