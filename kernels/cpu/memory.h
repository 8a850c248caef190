#pragma once

// The memory behind CPU storages. The contracts are those of Backend.

#include <cstddef>

#include "kernels/common/backend_fwd.h"

namespace tsh::kernels::cpu {

// Blocks larger than this start on a cache line.
inline constexpr size_t kTinyBytes = 1024;

std::byte* allocate_block(size_t bytes, Contents contents);
void free_block(std::byte* data, size_t bytes) noexcept;

}  // namespace tsh::kernels::cpu
