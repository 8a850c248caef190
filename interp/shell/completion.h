#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interp/eval/interpreter.h"

namespace tsh::interp {

bool is_name_byte(char byte);

// What could replace the word before the cursor.
struct Completions {
  std::vector<std::string> words;
  bool wants_file_name = false;  // If so, readline finds the words.
  char word_follows = '\0';      // The byte that the word starts after, unless it is a name.
};

// A variable, builtin or reserved word; an attribute after a dot; "keyword=" inside a call; and in
// a string, a dict's key or else a file's name. Runs no call, and no subscript but the look-up of a
// dict's str key; what follows any other is taken to be a tensor.
Completions complete_code(std::string_view code, const Interpreter& interpreter,
                          Environment& environment);

}  // namespace tsh::interp
