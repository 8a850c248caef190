#include "interp/syntax/source.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>

#include "interp/syntax/transcript.h"
#include "runtime/base/error.h"
#include "runtime/base/utf8.h"

namespace tsh::interp {
namespace {

struct IndexedSource {
  Source source;
  std::vector<uint32_t> line_starts;  // Into the text.
};

// In order of offset. A deque never moves the sources that it has handed out.
std::deque<IndexedSource>& all_sources() {
  static std::deque<IndexedSource> sources;
  return sources;
}

const IndexedSource* find_source(SourceRange range) {
  const auto& sources = all_sources();
  const auto after = std::partition_point(sources.begin(), sources.end(), [&](const auto& entry) {
    return entry.source.offset <= range.begin;
  });
  return after == sources.begin() ? nullptr : &*std::prev(after);
}

// Offset 0 means "no location". A one-byte gap after each source gives its end a distinct offset.
uint32_t next_offset() {
  if (all_sources().empty()) return 1;
  const Source& last = all_sources().back().source;
  return last.offset + static_cast<uint32_t>(last.text.size()) + 1;
}

// Also drops a byte-order mark.
std::string with_plain_line_ends(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string result;
  result.reserve(text.size());
  char previous = '\0';
  for (const char byte : text) {
    if (byte != '\n' || previous != '\r') result += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  return result;
}

const Source& keep(Source source) {
  if (size_t{source.offset} + source.text.size() >= std::numeric_limits<uint32_t>::max()) {
    throw OverflowError("{} would take the code read so far past the limit of 4 GiB", source.name);
  }
  std::vector<uint32_t> line_starts{0};
  for (uint32_t i = 0; i < source.text.size(); ++i) {
    if (source.text[i] == '\n') line_starts.push_back(i + 1);
  }
  all_sources().push_back({std::move(source), std::move(line_starts)});
  return all_sources().back().source;
}

}  // namespace

std::string normalize_source(std::string_view text) {
  std::string plain = with_plain_line_ends(text);
  std::optional<PastedCode> pasted = extract_pasted_code(plain);
  return pasted ? std::move(pasted->text) : std::move(plain);
}

const Source& add_source(std::string name, std::string_view text, int first_line) {
  Source source{std::move(name), with_plain_line_ends(text), first_line, next_offset()};
  if (std::optional<PastedCode> pasted = extract_pasted_code(source.text)) {
    source.text = std::move(pasted->text);
    source.was_transcript = pasted->had_prompts;
    for (const auto& [range, reason] : pasted->skipped) {
      source.skipped.push_back({{source.offset + range.begin, source.offset + range.end}, reason});
    }
  }
  return keep(std::move(source));
}

const Source& add_verbatim_source(std::string name, std::string text) {
  return keep({std::move(name), std::move(text), 1, next_offset()});
}

SourceRange point_in(const Source& source, int line, int byte_in_line) {
  const std::vector<uint32_t>& starts = find_source({source.offset, source.offset})->line_starts;
  const size_t index =
      std::clamp<int64_t>(int64_t{line} - source.first_line, 0, std::ssize(starts) - 1);
  const size_t end = index + 1 < starts.size() ? starts[index + 1] - 1 : source.text.size();
  const auto at = static_cast<uint32_t>(
      std::min(starts[index] + size_t{static_cast<uint32_t>(byte_in_line)}, end));
  return {source.offset + at, source.offset + at};
}

Location locate(SourceRange range) {
  const IndexedSource* found = find_source(range);
  if (found == nullptr) return {};
  const auto& [source, line_starts] = *found;
  const uint32_t position = range.begin - source.offset;
  const auto start = std::upper_bound(line_starts.begin(), line_starts.end(), position) - 1;
  const std::string_view rest = std::string_view(source.text).substr(*start);
  const std::string_view before = rest.substr(0, position - *start);
  return {
      .source = &source,
      .line = source.first_line + static_cast<int>(start - line_starts.begin()),
      .column = 1 + static_cast<int>(std::ranges::count_if(before, std::not_fn(is_continuation))),
      .line_text = rest.substr(0, rest.find('\n')),
      .byte_in_line = before.size(),
  };
}

std::string_view text_of(SourceRange range) {
  const IndexedSource* found = find_source(range);
  if (found == nullptr) return {};
  const Source& source = found->source;
  return std::string_view(source.text).substr(range.begin - source.offset, range.end - range.begin);
}

}  // namespace tsh::interp
