#include <cstring>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/memory.h"

namespace tsh::kernels::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::byte* allocate(size_t bytes, Contents contents) override {
    return allocate_block(bytes, contents);
  }

  void deallocate(std::byte* data, size_t bytes) noexcept override { free_block(data, bytes); }

  void upload(std::byte* device, const std::byte* host, size_t bytes) override {
    if (bytes != 0) std::memcpy(device, host, bytes);
  }

  void download(std::byte* host, const std::byte* device, size_t bytes) override {
    if (bytes != 0) std::memcpy(host, device, bytes);
  }

  void synchronize() override {}

  void fill(const LoopPlan& plan, uint64_t bits) override { fill_elements(plan, bits); }

  void copy(const LoopPlan& plan) override { copy_elements(plan); }

  void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) override {
    map_elements(plan, functor_loop(functor, arithmetic));
  }

  void zero_triangle(const TrianglePlan& plan) override { zero_triangles(plan); }
};

// Never destroyed, so that a storage in a static variable can still be freed at exit.
union Immortal {
  constexpr Immortal() : backend() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.

  CpuBackend backend;
};

constinit Immortal instance;

}  // namespace

Backend& backend() { return instance.backend; }

}  // namespace tsh::kernels::cpu
