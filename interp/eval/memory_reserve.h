#pragma once

namespace tsh::interp {

// When small objects have used up the memory, even raising MemoryError would fail. So a reserve is
// held back, and the process's new-handler frees it at the first `new` that fails. This allocates
// the reserve again if there is room. Call it wherever a script could survive a MemoryError.
void renew_memory_reserve();

}  // namespace tsh::interp
