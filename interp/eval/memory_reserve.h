#pragma once

namespace tsh::interp {

// When small objects have used up the memory, even raising MemoryError would fail. So some is held
// back, and the first `new` that fails releases it. This takes it again once there is room, and is
// called wherever that error could be survived. It sets the process's new-handler.
void renew_memory_reserve();

}  // namespace tsh::interp
