// Telling what a file is from its first bytes, whatever it is called.

#pragma once

#include "runtime/io/input.h"

namespace tsh::io {

enum class Format : uint8_t { kSafetensors, kTorchZip, kTorchLegacy, kNpy, kNpz, kShardIndex };

std::string_view name_of(Format format);  // "safetensors", "torch-zip" and so on.

// Refuses anything else, saying what it is: a Git LFS pointer, a web page, a GGUF file.
Format identify(const Input& input);

// Refuses a file of another format, and names the function that reads it.
void require_format(const Input& input, Format wanted);

inline constexpr std::string_view kDistributedHelp =
    "help: make one file of its folder with `python -m torch.distributed.checkpoint.format_utils "
    "dcp_to_torch FOLDER model.pt`";

}  // namespace tsh::io
