// The safetensors library, as scripts see it.

#pragma once

#include "interp/values/module.h"
#include "runtime/core/device.h"
#include "runtime/io/input.h"

namespace tsh::interp {

void save_file(const Value& tensors, const std::string& path, const Value& metadata);
Value load_file(io::Input input, Device device);
Value safe_open(io::Input input, Device device);

// `safetensors`, with `safetensors.torch` in it.
Ref<Module> make_safetensors_module();

}  // namespace tsh::interp
