#include "runtime/core/ref.h"

namespace tsh {

void RefCounted::destroy() const noexcept { delete this; }

}  // namespace tsh
