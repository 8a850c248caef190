#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "interp/shell/completion.h"

namespace tsh::interp {

struct Input {
  enum class Kind : uint8_t { kText, kInterrupt, kEnd };

  Kind kind;
  std::string text;  // Several lines, if they were pasted or recalled.
};

// What Tab offers, given the text before the cursor.
using Completer = std::function<Completions(std::string_view)>;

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
