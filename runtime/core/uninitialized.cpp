#include "runtime/core/uninitialized.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/core/advice.h"
#include "runtime/core/facts.h"

namespace tsh {
namespace {

// These keep the cost of a write or a read within some tens of microseconds.
constexpr int64_t kMaxRangesPerWrite = 1024;
constexpr size_t kMaxUnwrittenRanges = 4096;
constexpr size_t kMaxRangesPerRead = 64;

using UnwrittenRange = UnwrittenBytes::Range;

std::span<UnwrittenRange> ranges_meeting(std::span<UnwrittenRange> ranges, ByteRange hull) {
  const auto first = std::ranges::upper_bound(ranges, hull.begin, {}, &UnwrittenRange::end);
  return {first,
          std::ranges::lower_bound(first, ranges.end(), hull.end, {}, &UnwrittenRange::begin)};
}

std::vector<UnwrittenRange> subtract(std::span<const UnwrittenRange> ranges,
                                     std::span<const ByteRange> written) {
  std::vector<UnwrittenRange> left;
  auto next = written.begin();
  for (UnwrittenRange range : ranges) {
    for (; next != written.end() && next->begin < range.end; ++next) {
      if (next->begin > range.begin) left.push_back({{range.begin, next->begin}, range.allocated});
      range.begin = std::max(range.begin, next->end);
      if (next->end > range.end) break;  // It may cover some of the next range too.
    }
    if (range.begin < range.end) left.push_back(range);
  }
  return left;
}

// What took away the bytes that the storage got back at `grown`, or null if they are new.
const WriteLog::Move* shrinking_before(const Storage& storage, Site grown, int64_t byte) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr) return nullptr;
  const WriteLog::Move* latest = nullptr;
  for (const WriteLog::Move& move : log->moves()) {
    if (move.new_nbytes <= byte && byte < move.old_nbytes) latest = &move;
    if (move.site == grown && byte < move.new_nbytes) return latest;
  }
  return nullptr;
}

}  // namespace

void mark_unwritten(Storage& storage, int64_t begin) {
  if (begin == storage.nbytes()) return;
  if (!storage.unwritten) storage.unwritten = std::make_unique<UnwrittenBytes>();
  std::vector<UnwrittenRange>& ranges = storage.unwritten->ranges;
  if (ranges.size() < kMaxUnwrittenRanges)
    ranges.push_back({{begin, storage.nbytes()}, context.site});
}

void inherit_unwritten(const Tensor& copy, const Tensor& source) {
  if (copy.numel() == 0 || source.numel() == 0) return;
  const ByteRange hull = byte_range(source);
  const std::span met = ranges_meeting(source.storage().unwritten->ranges, hull);
  if (met.empty() || met[0].begin > hull.begin || met[0].end < hull.end) return;
  copy.storage().unwritten = std::make_unique<UnwrittenBytes>();
  copy.storage().unwritten->ranges = {{{0, copy.storage().nbytes()}, met[0].allocated}};
}

void mark_written(Storage& storage, std::span<const ByteRange> written) {
  if (!storage.unwritten || written.empty()) return;
  std::vector<UnwrittenRange>& ranges = storage.unwritten->ranges;
  const std::span met = ranges_meeting(
      ranges, {written.front().begin, std::ranges::max(written, {}, &ByteRange::end).end});
  std::vector<UnwrittenRange> left = subtract(met, written);
  if (ranges.size() - met.size() + left.size() > kMaxUnwrittenRanges) left.clear();
  const auto first = ranges.begin() + (met.data() - ranges.data());
  ranges.insert(ranges.erase(first, first + std::ssize(met)), left.begin(), left.end());
  if (ranges.empty()) storage.unwritten.reset();
}

void mark_written(const Tensor& destination, const Coverage& coverage) {
  if (destination.numel() == 0) return;
  if (coverage.kind != Coverage::Kind::kListed)
    return mark_written(destination.storage(), covering_ranges(destination, kMaxRangesPerWrite));
  const int64_t width = destination.element_size();
  std::vector<ByteRange> written;
  written.reserve(coverage.offsets.size());
  for (const int64_t offset : coverage.offsets)
    written.push_back({offset * width, (offset + 1) * width});
  mark_written(destination.storage(), written);
}

std::optional<UnwrittenElement> find_unwritten(const Tensor& tensor) {
  const Storage& storage = tensor.storage();
  if (!storage.unwritten || tensor.is_sparse() || tensor.numel() == 0 || !tensor.fits_storage())
    return std::nullopt;
  const std::span met = ranges_meeting(storage.unwritten->ranges, byte_range(tensor));
  for (const UnwrittenRange& range : met.first(std::min(met.size(), kMaxRangesPerRead))) {
    const DimVector length = {range.end - range.begin};
    Overlap overlap = find_overlap(tensor.footprint(), {length, DimVector{1}, range.begin, 1});
    if (overlap.answer == Answer::kYes)
      return UnwrittenElement{std::move(overlap.first), range.allocated};
  }
  return std::nullopt;
}

Diagnostic uninitialized_read(std::string_view reader, const Tensor& tensor,
                              const UnwrittenElement& element) {
  const std::string name = code_of(step_as_passed(tensor), context.site);
  const std::string which =
      element.index.empty() ? "" : fmt::format(", such as [{}]", fmt::join(element.index, ", "));
  std::vector<Fact> facts = {fmt::format("{} reads elements{} that nothing has written{}", reader,
                                         name.empty() ? "" : " of " + name, which)};
  const int64_t byte = tensor.layout().offset_of(element.index) * tensor.element_size();
  const WriteLog::Move* shrinking = shrinking_before(tensor.storage(), element.allocated, byte);
  if (shrinking != nullptr)
    facts.push_back(fact_on("their memory was freed", "freed", shrinking->site));
  facts.push_back(
      fact_on(shrinking != nullptr ? "and allocated again" : "their memory was allocated",
              "allocated", element.allocated));
  facts.emplace_back("PyTorch has arbitrary values there, which may be NaN; tensorsh has zeros");
  if (shrinking != nullptr)
    return {std::move(facts), "after growing the storage, refill it with .data.copy_(values)"};
  const TensorImpl& root = tensor.impl().base ? *tensor.impl().base : tensor.impl();
  return {std::move(facts),
          fmt::format("write every element first, as with {0}.zero_() or {0}.copy_(values)",
                      root.autograd ? ".data" : "")};
}

void warn_if_uninitialized(const Tensor& input) {
  if (const std::optional<UnwrittenElement> element = find_unwritten(input))
    warn({kUninitializedTag,
          [&] { return uninitialized_read(context.operation.name, input, *element); }});
}

void warn_if_adding_to_uninitialized(const Tensor& destination, const Coverage& coverage) {
  for (const int64_t offset : coverage.offsets) {
    const Footprint one = {{}, {}, offset, destination.element_size()};
    const int64_t begin = offset * one.element_size;
    const std::span met =
        ranges_meeting(destination.storage().unwritten->ranges, {begin, begin + one.element_size});
    if (met.empty()) continue;
    Overlap where = find_overlap(destination.footprint(), one);
    if (where.answer != Answer::kYes) return;
    return warn({kUninitializedTag, [&] {
                   return uninitialized_read(context.operation.name, destination,
                                             {std::move(where.first), met[0].allocated});
                 }});
  }
}

}  // namespace tsh
