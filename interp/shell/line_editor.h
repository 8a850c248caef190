#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "interp/shell/completion.h"

namespace tsh::interp {

struct Input {
  enum class Kind : uint8_t { kText, kForEditor, kInterrupt, kEnd };

  Kind kind;
  std::string text;  // It may have several lines. After an interrupt, it is what had been typed.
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

  // Ctrl-C must have been set to request an interrupt. Enter continues the text for as long as
  // `is_unfinished` says so.
  Input read(const std::string& prompt,
             const std::function<bool(std::string_view)>& is_unfinished = {});

  // Returns false, and does nothing, if `entry` repeats the one before.
  bool remember(const std::string& entry);

 private:
  Completer completer_;
  bool edits_blocks_ =
      false;  // Without a terminal that can redraw them, lines are read one by one.
};

}  // namespace tsh::interp
