#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "interp/syntax/lexer.h"

namespace tsh::interp {

// Tells code from output among the lines of a transcript that have no prompt.
//
// Parsing is not enough, as `tensor([1, 2])` and a printed `loss = 0.5` are valid Python. So an
// expression is output if it is built like a repr, and any line is output if the code before it
// prints and has a string literal that starts the same way.
class LineClassifier {
 public:
  enum class Verdict : uint8_t { kOutput, kCode, kAmbiguous };

  // Call with each line of code, in order.
  void read_code(std::string_view line);
  // Call when a notebook cell or a code fence begins: no more output of earlier code will follow.
  void start_cell();

  // `text` is the unindented lines of one statement. `in_cell` is true inside a notebook cell or a
  // code fence, where code has no prompt.
  Verdict classify(std::string_view text, bool in_cell);

 private:
  using Names = std::unordered_set<std::string>;

  // What is known of the code whose output may come next.
  struct Entry {
    bool prints = false;
    bool repeats = false;  // It may print from one literal many times.
    bool echoes = false;
    bool has_output = false;
    Names printed_prefixes;
  };

  void scan_code();
  void scan_targets(const std::vector<Token>& tokens);
  void scan_literal(std::string_view literal);
  bool was_printed(std::string_view text);
  Verdict classify_by_form(std::string_view text, bool in_cell) const;
  bool computes(const std::vector<Token>& tokens, bool in_cell) const;

  std::string unscanned_;
  Entry entry_;
  Names variables_;
  Names functions_;
  Names literal_prefixes_;
  bool may_print_any_assignment_ = false;  // As print(name, "=", value) does.
};

}  // namespace tsh::interp
