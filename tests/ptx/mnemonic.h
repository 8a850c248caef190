#pragma once

#include <optional>
#include <string_view>

#include "tests/ptx/program.h"

namespace tsh::ptx {

std::optional<Type> type_named(std::string_view name);  // Such as "u32", without its dot.
std::optional<Special> special_named(std::string_view name);

// Sets all but the operands from a word such as "ld.global.v4.u32". If any part of it is not known,
// the operation is kUnknown.
void decode_mnemonic(std::string_view word, Instruction& instruction);

}  // namespace tsh::ptx
