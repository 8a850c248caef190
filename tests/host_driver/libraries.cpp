#include "tests/host_driver/libraries.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace tsh::kernels::cuda {
namespace {

constexpr Status kBadArgument = {Status::kFailed, "the host driver was given a bad argument"};

}  // namespace

// As with CUB, the number of bits decides which buffers get the result, and the others get junk.
Status sort_plainly(const DeviceMemory& memory, Pairs& pairs, int first_bit, int end_bit) {
  if (first_bit < 0 || first_bit >= end_bit || end_bit > 64) return kBadArgument;
  const size_t bytes = pairs.count * sizeof(uint64_t);
  const auto numbers = [&](std::byte* device) {
    return reinterpret_cast<uint64_t*>(memory.resolve(device, bytes));
  };
  for (const Pairs::Buffers& buffers : {pairs.keys, pairs.values}) {
    if (numbers(buffers[0]) == nullptr || numbers(buffers[1]) == nullptr) return kNotDeviceMemory;
  }
  const uint64_t* keys = numbers(pairs.keys[0]);
  const uint64_t mask = (~uint64_t{0} >> (64 - end_bit)) & (~uint64_t{0} << first_bit);
  std::vector<int64_t> order(pairs.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(keys[i] & mask, i); });

  const bool swaps = (end_bit - first_bit + 7) / 8 % 2 != 0;
  for (Pairs::Buffers* buffers : {&pairs.keys, &pairs.values}) {
    auto& [current, spare] = *buffers;
    const uint64_t* unsorted = numbers(current);
    std::ranges::transform(order, numbers(spare), [&](int64_t i) { return unsorted[i]; });
    if (swaps) {
      std::swap(current, spare);
    } else {
      std::memcpy(numbers(current), numbers(spare), bytes);
    }
    std::memset(numbers(spare), kJunkByte, bytes);
  }
  return {};
}

Status select_plainly(const DeviceMemory& memory, std::byte* positions, std::byte* count,
                      const std::byte* mask, int64_t first, int64_t end) {
  if (first < 0 || first >= end || end - first > kMaxSelection) return kBadArgument;
  const std::byte* flags = memory.resolve(mask, end);
  if (flags == nullptr) return kNotDeviceMemory;
  std::vector<int64_t> found;
  for (int64_t i = first; i < end; ++i) {
    if (flags[i] != std::byte{0}) found.push_back(i);
  }
  auto* list =
      reinterpret_cast<int64_t*>(memory.resolve(positions, found.size() * sizeof(int64_t)));
  auto* total = reinterpret_cast<int64_t*>(memory.resolve(count, sizeof(int64_t)));
  if (list == nullptr || total == nullptr) return kNotDeviceMemory;
  std::ranges::copy(found, list);
  *total = std::ssize(found);
  return {};
}

}  // namespace tsh::kernels::cuda
