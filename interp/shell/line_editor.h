#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tsh::interp {

struct Input {
  enum class Kind : uint8_t { kText, kInterrupt, kEnd };

  Kind kind;
  std::string text;  // Several lines, if they were pasted or recalled.
};

// What Tab offers, given the text before the cursor.
struct Completer {
  std::function<bool(std::string_view)> wants_file_name;
  // Replacements for the name that the text ends in.
  std::function<std::vector<std::string>(std::string_view)> names;
};

// GNU readline, whose state is global, so there is one editor at a time.
class LineEditor {
 public:
  explicit LineEditor(Completer completer);
  ~LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // Ctrl-C must have been set to request an interrupt.
  Input read(const std::string& prompt);

  // Returns false, and does nothing, if `entry` repeats the one before.
  bool remember(const std::string& entry);

 private:
  Completer completer_;
};

}  // namespace tsh::interp
