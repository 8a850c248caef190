#pragma once

#include <cstdint>
#include <string_view>

#include "interp/values/module.h"

namespace tsh::interp {

// Its submodules, such as `cuda` and `testing`, are among its members.
const Module& torch_module();

// Makes tensors on "cpu", "cuda" or "meta" by default; raises if the device cannot be used.
void use_default_device(std::string_view name);

// Makes data_ptr() and id() the same on every run. Call before any tensor is made.
void use_stable_addresses();
bool addresses_are_stable();

// Puts the print options, default dtype and random generator back as they were at the start.
void reset_torch_settings();

}  // namespace tsh::interp
