// A driver that runs the real kernel bodies on the host, one thread at a time, with the geometry
// that a GPU would get. Blocks, and the threads of each phase, go in a shuffled order, so a kernel
// that relies on any order but that of its barriers gives a wrong result.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/cuda/driver.h"
#include "kernels/cuda/kernel_list.h"
#include "tests/host_driver/device_memory.h"
#include "tests/host_driver/libraries.h"
#include "tests/host_driver/plain_gemm.h"

namespace tsh::kernels::cuda {
namespace {

constexpr Status kBadGeometry = {Status::kFailed, "the host driver was given an impossible grid"};
constexpr Status kLargeTransfer = {Status::kFailed,
                                   "the host driver was given too large a transfer"};

// In bytes. With it, a test can show that an operation's data stays on the device.
size_t max_transfer() {
  const char* setting = std::getenv("TENSORSH_HOST_DRIVER_MAX_TRANSFER");
  return setting != nullptr ? std::strtoull(setting, nullptr, 10) : SIZE_MAX;
}

// A kernel, with its type erased so that the scheduler is compiled once.
struct Launch {
  const void* kernel;
  void (*run)(const void* kernel, const Thread& thread, int phase, void* shared);
  int phases;
  size_t shared_bytes;
};

template <typename Kernel>
Launch erase(const Kernel& kernel) {
  if constexpr (Phased<Kernel>) {
    using Shared = Kernel::Shared;
    static_assert(sizeof(Shared) <= kMaxSharedBytes);
    const auto run = [](const void* self, const Thread& thread, int phase, void* shared) {
      static_cast<const Kernel*>(self)->run(thread, phase, *static_cast<Shared*>(shared));
    };
    return {&kernel, run, Kernel::kPhases, sizeof(Shared)};
  } else {
    const auto run = [](const void* self, const Thread& thread, int, void*) {
      static_cast<const Kernel*>(self)->run(thread);
    };
    return {&kernel, run, 1, 0};
  }
}

class HostDriver final : public Driver {
 public:
  Status start(void (* /*on_compiling*/)(int, int)) override { return {}; }
  Status poll() override { return {}; }
  Status release_cached_memory() override { return {}; }

  Status allocate(std::byte*& data, size_t bytes, Contents contents) override {
    data = memory_.allocate(bytes, contents);
    return {data != nullptr ? Status::kOk : Status::kOutOfMemory};
  }

  Status deallocate(std::byte* data) override {
    return memory_.deallocate(data) ? Status{} : kNotDeviceMemory;
  }

  Status upload(std::byte* device, const std::byte* host, size_t bytes) override {
    if (bytes > max_transfer_) return kLargeTransfer;
    std::byte* target = memory_.resolve(device, bytes);
    if (target == nullptr) return kNotDeviceMemory;
    std::memcpy(target, host, bytes);
    return {};
  }

  Status download(std::byte* host, const std::byte* device, size_t bytes) override {
    if (bytes > max_transfer_) return kLargeTransfer;
    const std::byte* source = memory_.resolve(device, bytes);
    if (source == nullptr) return kNotDeviceMemory;
    std::memcpy(host, source, bytes);
    return {};
  }

  Status launch(int kernel, Geometry geometry, const void* parameters) override {
    if (geometry.blocks < 1 || geometry.blocks > kMaxBlocks) return kBadGeometry;
    if (geometry.threads < 1 || geometry.threads > kBlockThreads) return kBadGeometry;
    return (this->*launchers(Kernels{}).at(kernel))(geometry, parameters);
  }

  Status multiply(const Gemm& gemm) override {
    const auto resolve = [this](const std::byte* device, size_t bytes) {
      return memory_.resolve(device, bytes);
    };
    return multiply_plainly(gemm, resolve) ? Status() : kNotDeviceMemory;
  }

  Status sort(Pairs& pairs, int first_bit, int end_bit) override {
    return sort_plainly(memory_, pairs, first_bit, end_bit);
  }

  Status select(std::byte* positions, std::byte* count, const std::byte* mask, int64_t first,
                int64_t end) override {
    return select_plainly(memory_, positions, count, mask, first, end);
  }

 private:
  using Launcher = Status (HostDriver::*)(Geometry, const void*);

  template <typename... Members>
  static std::array<Launcher, Kernels::kSize> launchers(TypeList<Members...> /*list*/) {
    return {&HostDriver::launch_as<Members>...};
  }

  template <typename Kernel>
  Status launch_as(Geometry geometry, const void* parameters) {
    Kernel kernel = *static_cast<const Kernel*>(parameters);
    if (!resolve(kernel.operands)) return kNotDeviceMemory;
    run_grid(erase(kernel), geometry);
    return {};
  }

  bool resolve(Operands& operands) const {
    for (Operand& operand : operands) {
      if (operand.data == nullptr) continue;
      operand.data = memory_.resolve(operand.data, element_size(operand.dtype));
      if (operand.data == nullptr) return false;
    }
    return true;
  }

  std::vector<int> shuffled_indices(int64_t count) {
    std::vector<int> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    std::shuffle(indices.begin(), indices.end(), random_);
    return indices;
  }

  void run_grid(const Launch& launch, Geometry geometry) {
    for (const int block : shuffled_indices(geometry.blocks)) {
      std::vector<std::byte> shared(launch.shared_bytes, std::byte{kJunkByte});
      for (int phase = 0; phase < launch.phases; ++phase) {
        for (const int index : shuffled_indices(geometry.threads)) {
          launch.run(launch.kernel, {geometry, block, index}, phase, shared.data());
        }
      }
    }
  }

  DeviceMemory memory_;
  size_t max_transfer_ = max_transfer();
  std::mt19937 random_;  // The default seed: a failure repeats.
};

}  // namespace
}  // namespace tsh::kernels::cuda

tsh::kernels::cuda::Driver* tensorsh_cuda_driver() {
  static auto* const driver = new tsh::kernels::cuda::HostDriver;
  return driver;
}
