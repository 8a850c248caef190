#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "tests/ptx/program.h"

namespace tsh::ptx {

// Splits PTX into words and punctuation. Dots stay inside words.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() {
    skip_blanks();
    return rest_;
  }

  bool accept(char mark) {
    if (!rest().starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) refuse();
  }

  // The next word, or nothing if punctuation comes first.
  std::string_view peek() {
    const auto is_inside = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '%' ||
             letter == '$' || letter == '-';
    };
    skip_blanks();
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_inside)};
  }

  std::string_view word() {
    const std::string_view found = peek();
    if (found.empty()) refuse();
    rest_.remove_prefix(found.size());
    return found;
  }

  // Up to the next `mark`, which is skipped too.
  std::string_view take_through(char mark) {
    const std::string_view taken = rest_.substr(0, rest_.find(mark));
    rest_.remove_prefix(taken.size());
    expect(mark);
    return taken;
  }

 private:
  [[noreturn]] void refuse() const {
    throw Fault(fmt::format("PTX that the stand-in cannot parse: {}", rest_.substr(0, 60)));
  }

  void skip_blanks() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with("//")) return;
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }

  std::string_view rest_;
};

}  // namespace tsh::ptx
