#include "interp/shell/typed_code.h"

#include <algorithm>
#include <charconv>

#include "interp/explore/text.h"
#include "runtime/base/error.h"

namespace tsh::interp {

const Source& TypedCode::add(std::string_view code) {
  const Source& source = add_source("<stdin>", code, next_line_);
  entries_.push_back({next_line_, std::string(code)});
  next_line_ += static_cast<int>(split_lines(code).size());
  return source;
}

std::string TypedCode::listing() const {
  const size_t width = std::to_string(next_line_ - 1).size();
  std::string text;
  for (const auto& [first_line, code] : entries_) {
    for (int number = first_line; const std::string_view line : split_lines(code))
      text += fmt::format("{:{}}  {}\n", number++, width, escape_controls(line));
  }
  return text;
}

const std::string& TypedCode::entry_at(std::string_view line_number) const {
  int line = 0;
  const auto* const end = line_number.end();
  if (std::from_chars(line_number.begin(), end, line).ptr != end || line < 1 || line >= next_line_)
    throw ValueError("there is no line '{}'\nhelp: :history shows the lines with their numbers",
                     line_number);
  return std::prev(std::ranges::upper_bound(entries_, line, {}, &Entry::first_line))->code;
}

}  // namespace tsh::interp
