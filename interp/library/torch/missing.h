#pragma once

// What PyTorch has and tensorsh lacks, so that a pasted snippet gets a reason instead of a puzzle.

#include <string>
#include <string_view>

namespace tsh::interp {

// For a member of torch or of a tensor. Empty if PyTorch is not known to have it.
std::string why_missing(std::string_view name);

}  // namespace tsh::interp
