#include "runtime/core/bytes_used.h"

#include <algorithm>
#include <vector>

#include "runtime/geometry/index_walk.h"

namespace tsh {
namespace {

constexpr int64_t kMaxListedRuns = 250'000;
constexpr size_t kMaxPairedTensors = 100;

// The bytes of one tensor, as equally long runs whose starts follow a layout in bytes.
struct Runs {
  Layout starts;
  int64_t length;

  int64_t count() const { return element_count(starts.sizes()); }
  int64_t span() const { return starts.end_offset() - 1 + length - starts.offset; }
  Layout bytes() const {
    Layout layout = starts;
    layout.push_back(length, 1);
    return layout;
  }
  bool operator==(const Runs&) const = default;
};

// Folds away the dimensions that only lengthen or repeat a smaller one, as sliding windows do.
Runs runs_of(const Tensor& tensor) {
  const int64_t width = tensor.element_size();
  std::vector<std::pair<int64_t, int64_t>> dims;
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.size(d) > 1 && tensor.stride(d) > 0)
      dims.emplace_back(tensor.stride(d) * width, tensor.size(d));
  }
  std::ranges::sort(dims);
  Runs runs = {Layout({}, tensor.offset() * width), width};
  for (const auto& [stride, size] : dims) {
    const int last = runs.starts.rank() - 1;
    if (last < 0 && stride <= runs.length) {
      runs.length += (size - 1) * stride;
    } else if (last >= 0 && stride % runs.starts.stride(last) == 0 &&
               stride / runs.starts.stride(last) <= runs.starts.size(last)) {
      runs.starts.sizes()[last] += (size - 1) * (stride / runs.starts.stride(last));
    } else {
      runs.starts.push_back(size, stride);
    }
  }
  return runs;
}

BytesUsed bytes_used_by(const Runs& runs) {
  if (find_self_overlap(runs.bytes().footprint()).answer != Answer::kNo)
    return {runs.length, runs.span()};
  return {runs.count() * runs.length, runs.count() * runs.length};
}

std::vector<ByteRange> sorted_ranges(std::span<const Runs> all) {
  std::vector<ByteRange> ranges;
  for (const Runs& runs : all) {
    walk_indices(runs.starts.sizes(), [&](IntSpan index) {
      const int64_t begin = runs.starts.offset_of(index);
      ranges.push_back({begin, begin + runs.length});
      return true;
    });
  }
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  return ranges;
}

int64_t count_by_listing(std::span<const Runs> all) {
  int64_t total = 0;
  int64_t covered_to = 0;
  for (const auto& [begin, end] : sorted_ranges(all)) {
    total += std::max<int64_t>(end - std::max(begin, covered_to), 0);
    covered_to = std::max(covered_to, end);
  }
  return total;
}

bool are_disjoint(std::span<const Runs> all) {
  if (all.size() > kMaxPairedTensors) return false;
  for (size_t i = 0; i < all.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (find_overlap(all[i].bytes().footprint(), all[j].bytes().footprint()).answer !=
          Answer::kNo)
        return false;
    }
  }
  return true;
}

}  // namespace

ByteRange byte_range(const Tensor& tensor) {
  if (tensor.numel() == 0) return {};
  return {tensor.offset() * tensor.element_size(), tensor.impl().bytes_needed};
}

std::vector<ByteRange> covering_ranges(const Tensor& tensor, int64_t most) {
  const Runs runs = runs_of(tensor);
  if (runs.count() <= most) return sorted_ranges({&runs, 1});
  return {{runs.starts.offset, runs.starts.offset + runs.span()}};
}

BytesUsed count_bytes_used(std::span<const Tensor> tensors) {
  if (tensors.size() == 1 && is_contiguous(tensors[0].layout()))
    return {tensors[0].nbytes(), tensors[0].nbytes()};
  std::vector<Runs> all;
  int64_t run_count = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    Runs runs = runs_of(tensor);
    if (runs.length == tensor.storage().nbytes()) return {runs.length, runs.length};
    if (all.size() <= kMaxPairedTensors && std::ranges::find(all, runs) != all.end()) continue;
    run_count += std::min(runs.count(), kMaxListedRuns + 1);
    all.push_back(std::move(runs));
  }
  if (run_count <= kMaxListedRuns) {
    const int64_t total = count_by_listing(all);
    return {total, total};
  }
  const bool disjoint = are_disjoint(all);
  const int64_t held = tensors.front().storage().nbytes();
  BytesUsed total = {0, 0};
  for (const Runs& runs : all) {
    const BytesUsed one = bytes_used_by(runs);
    total.least = disjoint ? total.least + one.least : std::max(total.least, one.least);
    total.most += std::min(one.most, held - total.most);
  }
  return total;
}

}  // namespace tsh
