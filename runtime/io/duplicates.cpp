#include "runtime/io/duplicates.h"

#include <algorithm>
#include <map>

namespace tsh::io {
namespace {

constexpr int64_t kSampleBytes = 4096;
constexpr int64_t kBlockBytes = 128 << 10;  // Two of these stay in the cache.
constexpr size_t kMostReadAtOnce = 64;

// How much may be inflated: a fixed amount, and a multiple of what the files hold.
constexpr int64_t kFreeInflation = 256 << 20;
constexpr int64_t kInflationPerByte = 8;

// The bytes of one tensor, and the entries that are tied to it.
struct Candidate {
  Extent bytes;
  size_t storage;
  Group entries;
};
using Candidates = std::vector<const Candidate*>;

// What must agree before the bytes are worth reading.
auto comparison_key(const StoredTensor& tensor, const Catalog::Storage& storage) {
  std::vector<int64_t> shape;
  for (int dim = 0; dim < tensor.layout.rank(); ++dim) {
    const int64_t size = tensor.layout.sizes()[dim];
    shape.insert(shape.end(), {size, size > 1 ? tensor.layout.strides()[dim] : 0});
  }
  return std::tuple(tensor.dtype, storage.is_big_endian, tensor.signs.conjugated,
                    tensor.signs.negated, std::move(shape));
}

// Equal bytes of a quantized tensor stand for other values under another scale.
bool is_comparable(const StoredTensor& tensor) {
  return tensor.storage && tensor.dtype->is_addressable() && !tensor.dtype->name.starts_with('q') &&
         element_count(tensor.layout.sizes()) > 0 && is_non_overlapping_and_dense(tensor.layout);
}

bool spans_storages(const Candidates& group) {
  return std::ranges::any_of(group,
                             [&](auto* other) { return other->storage != group[0]->storage; });
}

class DuplicateFinder {
 public:
  explicit DuplicateFinder(const Catalog& catalog) : catalog_(catalog) {
    for (const Catalog::File& file : catalog.files)
      inflation_left_ += kInflationPerByte * file.nbytes;
  }

  DuplicateSearch run() && {
    using Place = std::pair<size_t, int64_t>;
    std::map<decltype(comparison_key({}, {})), std::map<Place, Candidate>> alike;
    for (size_t i = 0; i < catalog_.entries.size(); ++i) {
      const StoredTensor& tensor = catalog_.entries[i].tensor;
      if (!is_comparable(tensor)) continue;
      const Catalog::Storage& storage = catalog_.storages[*tensor.storage];
      const int64_t width = tensor.dtype->element_size();
      Candidate& candidate =
          alike[comparison_key(tensor, storage)][{*tensor.storage, tensor.layout.offset}];
      candidate.bytes = storage.bytes.part(tensor.layout.offset * width,
                                           element_count(tensor.layout.sizes()) * width);
      candidate.storage = *tensor.storage;
      candidate.entries.push_back(i);
    }
    for (const auto& [key, by_place] : alike) {
      Candidates group;
      for (const auto& [place, candidate] : by_place) group.push_back(&candidate);
      for (const Candidates& same_start : split_by_hash(group, kSampleBytes))
        record_duplicates_in(same_start);
    }
    count_waste();
    std::ranges::sort(search_.not_compared);
    return std::move(search_);
  }

 private:
  // Whether the first `count` bytes of each may be read.
  bool can_afford(const Candidates& group, int64_t count) {
    int64_t left = inflation_left_;
    for (const Candidate* candidate : group) {
      const Extent& bytes = candidate->bytes;
      if (bytes.deflated && left >= 0)
        left -= bytes.deflated->skipped + std::min(count, bytes.size);
    }
    if (left >= 0) {
      inflation_left_ = left;
      return true;
    }
    for (const Candidate* candidate : group)
      std::ranges::copy(candidate->entries, std::back_inserter(search_.not_compared));
    return false;
  }

  // The parts of `group` that may still hold duplicates, going by their first `count` bytes.
  std::vector<Candidates> split_by_hash(const Candidates& group, int64_t count) {
    if (!spans_storages(group) || !can_afford(group, count)) return {};
    std::map<size_t, Candidates> by_hash;
    for (const Candidate* candidate : group) {
      ExtentReader reader(candidate->bytes);
      size_t hash = 0;
      for (int64_t left = std::min(count, candidate->bytes.size); left > 0; left -= kBlockBytes)
        hash = 31 * hash + std::hash<std::string_view>()(next_block(reader, left, block_));
      by_hash[hash].push_back(candidate);
    }
    std::vector<Candidates> parts;
    for (auto& [hash, part] : by_hash) {
      if (spans_storages(part)) parts.push_back(std::move(part));
    }
    return parts;
  }

  // Tensors that start alike are most likely all equal, so they are compared with the first. Those
  // that differ are split by a hash of all their bytes, which avoids comparing every pair.
  void record_duplicates_in(const Candidates& group) {
    for (Candidates rest : split_by_hash(take_equals_of_first(group), INT64_MAX)) {
      while (spans_storages(rest)) rest = take_equals_of_first(rest);
    }
  }

  // Records those that equal the first, and returns the others.
  Candidates take_equals_of_first(const Candidates& group) {
    if (!can_afford(group, INT64_MAX)) return {};
    Candidates equal = {group[0]};
    Candidates others;
    for (size_t start = 1; start < group.size(); start += kMostReadAtOnce) {
      std::vector<std::pair<const Candidate*, ExtentReader>> running;
      for (size_t i = start; i < std::min(group.size(), start + kMostReadAtOnce); ++i)
        running.emplace_back(group[i], ExtentReader(group[i]->bytes));
      ExtentReader first(group[0]->bytes);
      for (int64_t left = group[0]->bytes.size; left > 0 && !running.empty(); left -= kBlockBytes) {
        const std::string_view wanted = next_block(first, left, first_block_);
        std::erase_if(running, [&](auto& other) {
          const bool differs = next_block(other.second, left, block_) != wanted;
          if (differs) others.push_back(other.first);
          return differs;
        });
      }
      for (const auto& other : running) equal.push_back(other.first);
    }
    if (spans_storages(equal)) record(equal);
    return others;
  }

  static std::string_view next_block(ExtentReader& reader, int64_t left, std::string& buffer) {
    const size_t count = std::min(left, kBlockBytes);
    reader.read({buffer.data(), count});
    return {buffer.data(), count};
  }

  void record(const Candidates& equal) {
    Duplicates& group = search_.found.emplace_back();
    for (const Candidate* candidate : equal)
      std::ranges::copy(candidate->entries, std::back_inserter(group.entries));
    std::ranges::sort(group.entries);
    group.original = std::ranges::max(group.entries, {}, [&](size_t entry) {
      return catalog_.storages[*tensor_at(entry).storage].bytes.size;
    });
    std::ranges::copy_if(group.entries, std::back_inserter(group.copies), [&](size_t entry) {
      return tensor_at(entry).storage != tensor_at(group.original).storage;
    });
  }

  const StoredTensor& tensor_at(size_t entry) const { return catalog_.entries[entry].tensor; }

  // The views of a duplicate may be duplicates too, and no byte is to be counted twice.
  void count_waste() {
    const auto by_size = [&](const Duplicates& group) {
      const StoredTensor& first = tensor_at(group.entries[0]);
      return std::pair(-element_count(first.layout.sizes()) * first.dtype->element_size(),
                       group.entries[0]);
    };
    std::ranges::sort(search_.found, {}, by_size);
    std::map<size_t, std::map<int64_t, int64_t>> counted;  // By storage, disjoint ranges of bytes.
    for (Duplicates& group : search_.found) {
      for (const size_t entry : group.copies) {
        const StoredTensor& copy = tensor_at(entry);
        const int64_t width = copy.dtype->element_size();
        group.bytes_wasted += cover(counted[*copy.storage], copy.layout.offset * width,
                                    copy.layout.end_offset() * width);
      }
    }
    std::erase_if(search_.found, [](const Duplicates& group) { return group.bytes_wasted == 0; });
    std::ranges::stable_sort(search_.found, std::greater(), &Duplicates::bytes_wasted);
  }

  // Adds [begin, end) to `ranges`, and tells how much of it is new.
  static int64_t cover(std::map<int64_t, int64_t>& ranges, int64_t begin, int64_t end) {
    int64_t known = 0;
    auto next = ranges.upper_bound(begin);
    if (next != ranges.begin() && std::prev(next)->second > begin) --next;
    for (; next != ranges.end() && next->first < end; next = ranges.erase(next)) {
      known += next->second - next->first;
      begin = std::min(begin, next->first);
      end = std::max(end, next->second);
    }
    ranges.emplace(begin, end);
    return end - begin - known;
  }

  const Catalog& catalog_;
  DuplicateSearch search_;
  int64_t inflation_left_ = kFreeInflation;
  std::string first_block_ = std::string(kBlockBytes, '\0');
  std::string block_ = first_block_;
};

}  // namespace

DuplicateSearch find_duplicates(const Catalog& catalog) { return DuplicateFinder(catalog).run(); }

}  // namespace tsh::io
