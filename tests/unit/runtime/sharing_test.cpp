#include "runtime/io/sharing.h"

#include <random>
#include <set>

#include "kernels/common/backend.h"
#include "tests/unit/catch.h"

namespace tsh::io {
namespace {

Ref<Storage> storage_of(int64_t nbytes) {
  return make_ref<Storage>(nbytes, Device::kMeta, kernels::Contents::kAnything);
}

std::set<int64_t> bytes_of(const Tensor& tensor) {
  std::set<int64_t> bytes;
  for (int64_t i = 0; i < tensor.size(0); ++i) {
    for (int64_t j = 0; j < tensor.size(1); ++j) {
      const int64_t first = tensor.layout().offset_of(DimVector{i, j}) * tensor.element_size();
      for (int64_t k = 0; k < tensor.element_size(); ++k) bytes.insert(first + k);
    }
  }
  return bytes;
}

// The connected groups of two or more, by spreading the lowest label over shared bytes.
std::vector<Group> collisions_by_brute_force(std::span<const NamedTensor> tensors) {
  std::vector<size_t> labels;
  std::vector<std::set<int64_t>> bytes;
  for (const NamedTensor& named : tensors) {
    labels.push_back(labels.size());
    bytes.push_back(bytes_of(named.tensor));
  }
  for (size_t a = 0; a < tensors.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (std::ranges::none_of(bytes[a], [&](int64_t byte) { return bytes[b].contains(byte); }))
        continue;
      const auto [low, high] = std::minmax({labels[a], labels[b]});
      std::ranges::replace(labels, high, low);
    }
  }
  std::vector<Group> groups(tensors.size());
  for (size_t i = 0; i < labels.size(); ++i) groups[labels[i]].push_back(i);
  std::erase_if(groups, [](const Group& group) { return group.size() < 2; });
  return groups;
}

TEST_CASE("the groups that share bytes are those that brute force finds", "[sharing]") {
  std::mt19937 random(5);
  const auto below = [&](int bound) { return static_cast<int64_t>(random() % bound); };
  int with_collisions = 0;
  for (int round = 0; round < 1000; ++round) {
    const Ref<Storage> storage = storage_of(1024);
    std::vector<NamedTensor> tensors;
    for (int64_t count = 2 + below(6); count > 0; --count) {
      const DimVector sizes = {below(4), 1 + below(3)};
      const DimVector strides = {below(2) == 0 ? sizes[1] : below(9), 1 + below(2) * below(4)};
      const Dtype dtype = below(3) == 0 ? Dtype::kInt32 : Dtype::kInt16;
      tensors.push_back({"t", Tensor::on(*storage, {{sizes, strides}, below(40)}, dtype), true});
    }
    INFO("round " << round);
    const std::vector<SharedStorage> found = find_sharing(tensors);
    REQUIRE(found.size() == 1);
    REQUIRE_FALSE(found[0].undecided);
    REQUIRE(found[0].collisions == collisions_by_brute_force(tensors));
    with_collisions += found[0].collisions.empty() ? 0 : 1;
  }
  CHECK(with_collisions > 200);
  CHECK(with_collisions < 800);
}

// A check of every pair would take minutes here.
TEST_CASE("one overlap is found among 100,000 slices of a buffer", "[sharing]") {
  constexpr int64_t kCount = 100'000;
  const Ref<Storage> storage = storage_of(4 * kCount);
  std::vector<NamedTensor> tensors;
  const auto add_slice = [&](int64_t offset) {
    tensors.push_back(
        {"t", Tensor::on(*storage, {contiguous_layout(DimVector{4}), offset}, Dtype::kUInt8),
         true});
  };
  for (int64_t i = 0; i < kCount; ++i) add_slice(4 * (i * 7919 % kCount));
  add_slice(0);
  CHECK(find_sharing(tensors)[0].collisions == std::vector<Group>{{0, kCount}});
}

}  // namespace
}  // namespace tsh::io
