#pragma once

// What PyTorch has and tensorsh lacks, so that a pasted snippet fails with the reason.

#include <string>
#include <string_view>

#include "interp/values/module.h"

namespace tsh::interp {

// For a name that is missing. Each is empty unless PyTorch has it.
std::string why_left_out_of_torch(std::string_view name);   // In torch, or as a bare name.
std::string why_left_out_of_module(std::string_view name);  // In torch alone.
std::string why_left_out_of_tensor(std::string_view name);

// For a tensor's member that PyTorch lacks too. May be empty.
std::string hint_about_member(std::string_view name);

}  // namespace tsh::interp
