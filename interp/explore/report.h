#pragma once

// The pieces that every report is laid out from.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/explore/explorer.h"
#include "interp/explore/names.h"
#include "interp/explore/text.h"
#include "runtime/core/bytes_used.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

inline constexpr std::string_view kHelpLabel = "help: ";

// Builds text that fits a terminal. What it is given has been escaped.
class Report {
 public:
  explicit Report(Terminal terminal) : terminal_(terminal) {}

  void heading(std::string_view text);
  void line(std::string_view text);
  // Advice, which must work when it is followed literally. The statements are never wrapped.
  void help(std::string_view text, std::span<const std::string> statements = {});
  // Side by side, two spaces apart, breaking between fields where it can.
  void fields(std::span<const std::string> all);

  // Rows are aligned with each other when the table ends, at the next other line or at text(). The
  // last cell wraps, and its own line ends are kept.
  void row(std::vector<std::string> cells);

  // Every row on one line, however wide. The first is the heading.
  void unwrapped_table(std::span<const std::vector<std::string>> rows);

  std::string painted(std::string_view text, Style style) const {
    return paint(text, style, terminal_.colour);
  }
  int width() const { return terminal_.width; }
  std::string text();

 private:
  void end_table();
  void add_hanging(std::string start, int indent, std::string_view text);

  Terminal terminal_;
  std::string text_;
  std::vector<std::vector<std::string>> rows_;
};

// Escaped and cut short. A long name keeps both its ends.
std::string shown_name(std::string_view name, int width = 64);
// The source text of a site, on one line, escaped and cut to `width`.
std::string shown_code(Site site, int width);
// The same, but cut in the middle, so that it keeps the call of `method`, or else both its ends.
std::string shown_call(Site site, std::string_view method, int width);
// "line 3", with the file's name if that is not the one now running.
std::string shown_line(Site site);

// "a", "a and b", "a, b and c", or past `most` names "a, b and 7 more".
std::string listed(std::span<const std::string> names, size_t most = 6);
std::vector<std::string> shown_names(std::span<const Named> all);
// "1.5 MiB", padded on the left so that a column of them lines up.
std::string size_cell(int64_t nbytes);
// Sums of meta tensors' bytes may pass what an integer holds. Neither is negative.
inline int64_t saturating_add(int64_t a, int64_t b) { return a + std::min(b, INT64_MAX - a); }
// "1 write" or "3 writes".
std::string counted(int64_t count, std::string_view noun);
// "12,345" and "12,345 writes". `count` is not negative.
std::string with_commas(int64_t count);
std::string counted_with_commas(int64_t count, std::string_view noun);
// "8 B of the 40 B", after "at most " if the count is not exact.
std::string share_text(BytesUsed used, int64_t held);

// "sizes (2, 3)", "strides (3, 1)" and "offset 0".
std::vector<std::string> layout_fields(const Tensor& tensor);
// "2 sparse dims", "0 dense dims", "nnz 3" and "coalesced".
std::vector<std::string> sparse_fields(const Tensor& tensor);
// "storage #1 at 0x7f00, 400 B on cpu".
std::string storage_text(const Storage& storage);
// In a word or two: "contiguous", "channels-last", "expanded" and so on.
std::string_view arrangement(const Tensor& tensor);
// For a tensor whose storage was shrunk under it.
std::string out_of_bounds_note(const Tensor& tensor);

}  // namespace tsh::interp
