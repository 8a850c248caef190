#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/common/backend_fwd.h"

namespace tsh {

// kMeta has layouts but no data. Only the first GPU is used.
enum class Device : uint8_t { kCpu, kCuda, kMeta };

std::string_view name_of(Device device);  // "cpu", "cuda:0" or "meta".

// Null for kMeta. Throws kernels::BackendError if the device cannot be used.
kernels::Backend* backend_of(Device device);

}  // namespace tsh
