#pragma once

// How the prompt indents a block while it is typed.

#include <optional>
#include <string>
#include <string_view>

namespace tsh::interp {

inline constexpr std::string_view kBlockIndent = "    ";

// For a new line after `code`.
std::string indent_after(std::string_view code);

// For the last line of `code`, if it starts with `else` or its kin and stands deeper than the
// statement that it can continue: the indent of that statement.
std::optional<std::string> indent_of_clause(std::string_view code);

}  // namespace tsh::interp
