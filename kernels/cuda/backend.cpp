#include "kernels/cuda/backend.h"

#include <fmt/core.h>

#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "kernels/common/element.h"
#include "kernels/cuda/kernel_list.h"
#include "kernels/cuda/launch_plan.h"

namespace tsh::kernels::cuda {
namespace {

std::string explain(Status status) {
  switch (status.code) {
    case Status::kNoDriver:
      return "no NVIDIA driver is installed\n"
             "Use device=\"cpu\", or install the driver and start tensorsh again.";
    case Status::kDriverTooOld:
      return fmt::format(
          "the NVIDIA driver is too old for this build of tensorsh ({})\n"
          "Use device=\"cpu\", update the driver, or build with the CUDA version that nvidia-smi "
          "shows.",
          status.detail);
    case Status::kNoGpu:
      return "the NVIDIA driver finds no GPU\n"
             "Use device=\"cpu\", or check nvidia-smi and the variable CUDA_VISIBLE_DEVICES.";
    case Status::kGpuTooOld:
      return fmt::format(
          "the GPU is too old for this build of tensorsh ({})\n"
          "Use device=\"cpu\", or build with -DCMAKE_CUDA_ARCHITECTURES=native and a CUDA Toolkit "
          "that supports this GPU.",
          status.detail);
    case Status::kOutOfMemory:
      return "the GPU is out of memory\n"
             "Delete some CUDA tensors, or see in nvidia-smi which other programs hold memory.";
    default:
      return fmt::format(
          "CUDA failed: {}\n"
          "CPU tensors are unharmed. If CUDA keeps failing, start tensorsh again.",
          status.detail);
  }
}

template <typename T>
T read_host_scalar(const LoopPlan::Operand& operand) {
  return visit_dtype(operand.dtype, [&]<typename From>(From value) {
    std::memcpy(&value, operand.data, sizeof value);
    return convert<T>(value);
  });
}

// The bytes that copying a host scalar puts into an element of `dtype`.
uint64_t copied_bits(const LoopPlan::Operand& scalar, Dtype dtype) {
  uint64_t bits = 0;
  if (scalar.dtype == dtype) {
    std::memcpy(&bits, scalar.data, element_size(dtype));
  } else {
    visit_dtype(dtype, [&]<typename To>(To) {
      const To value = read_host_scalar<To>(scalar);
      std::memcpy(&bits, &value, sizeof value);
    });
  }
  return bits;
}

int64_t output_width(const LoopPlan& plan) { return element_size(plan.operands[0].dtype); }

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Driver& driver) : driver_(driver) { check(driver_.start()); }

  std::byte* allocate(size_t bytes, Contents contents) override {
    std::byte* data = nullptr;
    const Status status = driver_.allocate(data, bytes, contents);
    if (status.code == Status::kOutOfMemory) return nullptr;
    check(status);
    return data;
  }

  void deallocate(std::byte* data, size_t /*bytes*/) noexcept override {
    const Status status = driver_.deallocate(data);
    if (status.code != Status::kOk) unreported_ = status;
  }

  void upload(std::byte* device, const std::byte* host, size_t bytes) override {
    if (bytes > 0) check(driver_.upload(device, host, bytes));
  }

  void download(std::byte* host, const std::byte* device, size_t bytes) override {
    check(std::exchange(unreported_, {}));
    if (bytes > 0) check(driver_.download(host, device, bytes));
  }

  void synchronize() override {
    check(std::exchange(unreported_, {}));
    check(driver_.synchronize());
  }

  void fill(const LoopPlan& plan, uint64_t bits) override {
    const bool host_mask = plan.operand_count > 1 && plan.operands[1].host_scalar;
    if (!host_mask || read_host_scalar<uint8_t>(plan.operands[1]) != 0) launch_fill(plan, bits);
  }

  void copy(const LoopPlan& plan) override {
    const LoopPlan::Operand& output = plan.operands[0];
    const LoopPlan::Operand& input = plan.operands[1];
    if (input.host_scalar) {
      launch_fill(plan, copied_bits(input, output.dtype));
    } else if (input.dtype != output.dtype) {
      // A dtype's arithmetic type holds all its values, so the step through it changes nothing.
      pointwise(kIdentity, arithmetic_dtype(input.dtype), plan);
    } else {
      for_each_slice(plan, [&](const Slice& slice) { launch_copy(slice.plan); });
    }
  }

  void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) override {
    visit_dtype(arithmetic, [&]<typename T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        Pointwise<T> kernel = {.functor = functor};
        for (int i = 1; i < plan.operand_count; ++i) {
          const LoopPlan::Operand& input = plan.operands[i];
          if (input.host_scalar) kernel.scalars[i - 1] = read_host_scalar<T>(input);
        }
        for_each_slice(plan, [&](const Slice& slice) { launch_packs(kernel, slice.plan); });
      }
    });
  }

  void zero_triangle(const TrianglePlan& plan) override {
    for_each_slice(plan.loop, [&](const Slice& slice) {
      visit_width(output_width(slice.plan), [&]<typename Word>(Word) {
        ZeroTriangle<Word> kernel = {.kept_distance = plan.kept_distance - slice.offsets[1]};
        launch_packs(kernel, slice.plan);
      });
    });
  }

 private:
  static void check(Status status) {
    if (status.code != Status::kOk) throw BackendError(explain(status));
  }

  template <typename Kernel>
  void launch(const Kernel& kernel, Geometry geometry) {
    static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) < kMaxParameterBytes);
    check(driver_.launch(Kernels::kIndexOf<Kernel>, geometry, &kernel));
  }

  // Completes `kernel` with the operands and the walk.
  template <typename Kernel>
  void launch_packs(Kernel& kernel, const LoopPlan& plan) {
    kernel.operands = device_operands(plan);
    kernel.walk = plan_packs(plan, Kernel::kLanes);
    launch(kernel, pack_geometry(plan, kernel.walk));
  }

  void launch_fill(const LoopPlan& plan, uint64_t bits) {
    for_each_slice(plan, [&](const Slice& slice) {
      visit_width(output_width(plan), [&]<typename Word>(Word) {
        Fill<Word> kernel = {.value = static_cast<Word>(bits)};
        launch_packs(kernel, slice.plan);
      });
    });
  }

  void launch_copy(const LoopPlan& plan) {
    visit_width(output_width(plan), [&]<typename Word>(Word) {
      if (const int partner = transposed_dimension(plan); partner != 0) {
        const TransposingCopy<Word> kernel = {device_operands(plan), plan_tiles(plan, partner)};
        launch(kernel, {kernel.walk.tile_count, kBlockThreads});
      } else {
        Copy<Word> kernel{};
        launch_packs(kernel, plan);
      }
    });
  }

  Driver& driver_;
  Status unreported_;  // A failure of deallocate(), kept until the host next waits for the device.
};

}  // namespace

std::unique_ptr<Backend> make_backend(Driver& driver) {
  return std::make_unique<CudaBackend>(driver);
}

}  // namespace tsh::kernels::cuda
