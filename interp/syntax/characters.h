#pragma once

// The Unicode rules for source text and identifiers.

#include <cstddef>
#include <string>
#include <string_view>

#include "interp/syntax/symbol.h"

namespace tsh::interp {

// Throws ParseError unless `text`, which starts at `offset`, is UTF-8 without null bytes. The other
// functions take only text that has passed.
void check_encoding(std::string_view text, uint32_t offset);

// The length in bytes of the character, or of the name, that `text` starts with. 0 if no name.
size_t character_length(std::string_view text);
size_t name_length(std::string_view text);

// As in Python, spellings that Unicode calls compatible (NFKC) are one name.
Symbol intern_name(std::string_view spelling);

// False for a surrogate or a number past the last code point.
bool try_append_code_point(std::string& text, uint32_t code_point);

// The error message for the character that `text` starts with, which can begin no token.
std::string describe_stray_character(std::string_view text);

}  // namespace tsh::interp
