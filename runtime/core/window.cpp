#include "runtime/core/window.h"

#include "runtime/base/missing_feature.h"

namespace tsh {
namespace {

struct Window final : RefCounted {
  Window(uint64_t storage, int64_t first_byte) : storage_id(storage), start(first_byte) {}

  uint64_t storage_id;
  int64_t start;
};

// The window hangs on the version counter, which a tensor keeps when set_ points it at another
// storage. So it counts only on the storage that it was made for.
const Window* window_of(const Tensor& tensor) {
  const auto* window = static_cast<const Window*>(tensor.impl().counter->window.get());
  return window != nullptr && window->storage_id == tensor.storage().id() ? window : nullptr;
}

}  // namespace

void start_window_at(const Tensor& tensor) {
  const bool is_whole =
      tensor.offset() == 0 && tensor.impl().bytes_needed == tensor.storage().nbytes();
  tensor.impl().counter->window =
      is_whole ? Ref<Window>()
               : make_ref<Window>(tensor.storage().id(), tensor.offset() * tensor.element_size());
}

int64_t window_start(const Tensor& tensor) {
  const Window* window = window_of(tensor);
  return window != nullptr ? window->start / tensor.element_size() : 0;
}

void require_whole_storage(const Tensor& tensor) {
  if (window_of(tensor) == nullptr) return;
  throw MissingFeature<>(
      "tensorsh leaves out the storage of a tensor that from_numpy made of a part of an array\n"
      "PyTorch gives it one that covers that part alone\nhelp: ask info(x), data_ptr() or "
      "shares_memory(x, y)");
}

}  // namespace tsh
