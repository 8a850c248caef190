#include "runtime/io/sharing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "kernels/common/interrupt.h"

namespace tsh::io {
namespace {

// The most pairs of tensors that go to the overlap solver, and its budget for each pair.
constexpr int64_t kMaxPairs = 200'000;
constexpr int64_t kStepsPerPair = 20'000;

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The lowest member of the set.
  size_t find(size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(size_t a, size_t b) {
    const auto [low, high] = std::minmax({find(a), find(b)});
    parents_[high] = low;
  }

 private:
  std::vector<size_t> parents_;
};

// Visits a storage's tensors by their first byte. A dense tensor addresses its whole range, so it
// collides with whatever starts inside that; and of the dense ranges that are still open, which
// therefore collide with each other, only the one that reaches furthest needs remembering.
class Sweep {
 public:
  explicit Sweep(std::span<const NamedTensor> tensors) : tensors_(tensors), sets_(tensors.size()) {}

  void find_collisions(SharedStorage& shared) {
    Group order = shared.members;
    std::erase_if(order, [&](size_t i) { return tensors_[i].tensor.numel() == 0; });
    std::ranges::sort(order, {}, [&](size_t i) { return range(i).begin; });

    std::optional<size_t> furthest_dense;
    Group open_gapped;
    for (const size_t next : order) {
      const auto has_ended = [&](size_t i) { return range(i).end <= range(next).begin; };
      if (furthest_dense && !has_ended(*furthest_dense)) sets_.join(*furthest_dense, next);
      if (pairs_left_ > 0) {
        std::erase_if(open_gapped, has_ended);
        pairs_left_ -= std::ssize(open_gapped);
        for (const size_t earlier : open_gapped)
          shared.undecided |= !join_if_overlapping(earlier, next);
      } else {
        shared.undecided |= !open_gapped.empty();
      }
      if (!is_non_overlapping_and_dense(tensors_[next].tensor.layout())) {
        open_gapped.push_back(next);
      } else if (!furthest_dense || range(next).end > range(*furthest_dense).end) {
        furthest_dense = next;
      }
    }

    std::map<size_t, Group> groups;
    for (const size_t member : shared.members) groups[sets_.find(member)].push_back(member);
    for (auto& [lowest, group] : groups) {
      if (group.size() > 1) shared.collisions.push_back(std::move(group));
    }
  }

 private:
  ByteRange range(size_t i) const { return byte_range(tensors_[i].tensor); }

  // Returns whether the question could be decided.
  bool join_if_overlapping(size_t a, size_t b) {
    if (sets_.find(a) == sets_.find(b)) return true;
    kernels::throw_if_interrupted();
    const Answer answer =
        find_overlap(tensors_[a].tensor.footprint(), tensors_[b].tensor.footprint(), kStepsPerPair)
            .answer;
    if (answer == Answer::kYes) sets_.join(a, b);
    if (answer == Answer::kUndecided) pairs_left_ -= kStepsPerPair / 10;
    return answer != Answer::kUndecided;
  }

  std::span<const NamedTensor> tensors_;
  DisjointSets sets_;
  int64_t pairs_left_ = kMaxPairs;
};

}  // namespace

std::vector<SharedStorage> find_sharing(std::span<const NamedTensor> tensors) {
  std::vector<SharedStorage> all;
  std::unordered_map<const Storage*, size_t> positions;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i].tensor;
    if (tensor.is_sparse() || !tensors[i].has_data() || tensor.storage().nbytes() == 0) continue;
    const auto [known, is_new] = positions.try_emplace(&tensor.storage(), all.size());
    if (is_new) all.emplace_back();
    all[known->second].members.push_back(i);
  }
  std::erase_if(all, [](const SharedStorage& shared) { return shared.members.size() < 2; });
  Sweep sweep(tensors);
  for (SharedStorage& shared : all) sweep.find_collisions(shared);
  return all;
}

bool is_tied(const Group& group, std::span<const NamedTensor> tensors) {
  return std::ranges::all_of(
      group, [&](size_t i) { return tensors[i].tensor.coincides_with(tensors[group[0]].tensor); });
}

}  // namespace tsh::io
