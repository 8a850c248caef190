// Telling what a file is from its first bytes, whatever it is called.

#pragma once

#include "runtime/io/input.h"

namespace tsh::io {

enum class Format : uint8_t { kSafetensors, kTorchZip, kTorchLegacy, kNpy, kShardIndex };

std::string_view name_of(Format format);  // "safetensors", "torch-zip" and so on.

// Refuses anything else, saying what it is: a Git LFS pointer, a web page, a GGUF file.
Format identify(const Input& input);

// Refuses a file of another format, and names the function that reads it.
void require_format(const Input& input, Format wanted);

// Refuses a file whose extension promises another format than `found`.
void check_extension(std::string_view path, Format found);

}  // namespace tsh::io
