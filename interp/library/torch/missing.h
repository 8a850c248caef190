#pragma once

// What PyTorch has and tensorsh lacks, so that a pasted snippet gets a reason instead of a puzzle.

#include <string>
#include <string_view>

#include "interp/values/module.h"

namespace tsh::interp {

// For a bare name. Empty unless it is surely PyTorch's, as it may be a misspelt variable.
std::string why_missing(std::string_view name);

// For a member of torch or of a tensor. Empty if it looks like a misspelling of one of `present`.
std::string why_no_member(std::string_view name, std::span<const std::string_view> present);

// Makes torch and the modules in it explain their missing members.
void explain_missing_members(Module& torch);

}  // namespace tsh::interp
