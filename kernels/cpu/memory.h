#pragma once

// The memory behind CPU storages. The contracts are those of Backend.

#include <cstddef>
#include <cstdint>

#include "kernels/common/backend_fwd.h"

namespace tsh::kernels::cpu {

// Larger blocks are refused. The fuzzers lower this.
inline constinit size_t block_limit = PTRDIFF_MAX;

// Every block starts on a cache line, as PyTorch's do.
std::byte* allocate_block(size_t bytes, Contents contents);
void free_block(std::byte* data, size_t bytes) noexcept;

// Whether `ulimit -v` allows this much more. Ask before calling a library that hangs or fails badly
// when an allocation is refused.
bool has_address_space(size_t bytes);

}  // namespace tsh::kernels::cpu
