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

// The value of the name, with attributes and constant subscripts, that `code` ends in. Absent if it
// is anything else, as it makes no call.
Value resolve_code(std::string_view code, const Interpreter& interpreter, Environment& environment);

// A variable, builtin or reserved word; an attribute after a dot; "keyword=" inside a call; and in
// a string, a dict's key or else a file's name. What resolve_code cannot follow is taken to be a
// tensor.
Completions complete_code(std::string_view code, const Interpreter& interpreter,
                          Environment& environment);

}  // namespace tsh::interp
