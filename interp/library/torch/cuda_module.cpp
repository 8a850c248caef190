#include "kernels/common/cuda_module.h"

#include "interp/library/torch/torch.h"
#include "runtime/core/device.h"

namespace tsh::interp {
namespace {

bool has_gpu() {
  try {
    return backend_of(Device::kCuda) != nullptr;
  } catch (const kernels::BackendError&) {
    return false;
  }
}

}  // namespace

Ref<Module> make_cuda_module() {
  auto cuda = make_ref<Module>("torch.cuda");
  cuda->define_functions({
      {"is_available", "", [](const Bound&) { return Value::boolean(has_gpu()); }},
      {"device_count", "", [](const Bound&) { return Value::integer(has_gpu() ? 1 : 0); }},
      {"memory_allocated", "device=None",
       [](const Bound&) {
         return Value::integer(static_cast<int64_t>(kernels::cuda_bytes_in_use()));
       }},
      {"empty_cache", "",
       [](const Bound&) {
         if (kernels::Backend* gpu = kernels::started_cuda_backend()) gpu->release_cached_memory();
         return Value::none();
       }},
      // Every device draws from the one stream that torch.manual_seed restarts.
      {"manual_seed", "seed", [](const Bound&) { return Value::none(); }},
      {"manual_seed_all", "seed", [](const Bound&) { return Value::none(); }},
      {"synchronize", "device=None",
       [](const Bound&) {
         backend_of(Device::kCuda)->synchronize();
         return Value::none();
       }},
  });
  return cuda;
}

}  // namespace tsh::interp
