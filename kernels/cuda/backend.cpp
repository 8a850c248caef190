#include "kernels/cuda/backend.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

size_t held_bytes = 0;

size_t as_counted(size_t bytes) {
  constexpr size_t kBlock = 512;
  return (bytes + kBlock - 1) / kBlock * kBlock;
}

std::string explain(Status status) {
  switch (status.code) {
    case Status::kNoDriver:
      return "no NVIDIA driver is installed\nhelp: use device=\"cpu\", or install the driver and "
             "start tensorsh again.";
    case Status::kDriverTooOld:
      return fmt::format(
          "the NVIDIA driver is too old for this build of tensorsh ({})\nhelp: use device=\"cpu\", "
          "update the driver, or build with the CUDA version that nvidia-smi shows.",
          status.detail);
    case Status::kNoGpu:
      return "the NVIDIA driver finds no GPU\nhelp: use device=\"cpu\", or check nvidia-smi and "
             "the variable CUDA_VISIBLE_DEVICES.";
    case Status::kGpuTooOld:
      return fmt::format(
          "the GPU is too old for this build of tensorsh ({})\nhelp: use device=\"cpu\", or build "
          "with -DCMAKE_CUDA_ARCHITECTURES=native and a CUDA Toolkit that supports this GPU.",
          status.detail);
    case Status::kNoCublas:
      return fmt::format(
          "a matrix product of this size needs cuBLAS, which could not be loaded: {}\nhelp: add "
          "the CUDA Toolkit's lib64 folder to LD_LIBRARY_PATH and start tensorsh again, or "
          "multiply on the cpu.",
          status.detail);
    case Status::kOutOfMemory:
      return "the GPU is out of memory\nhelp: delete some CUDA tensors, or see in nvidia-smi which "
             "other programs hold memory.";
    default:
      return fmt::format(
          "CUDA failed: {}\n"
          "CPU tensors are unharmed. If CUDA keeps failing, start tensorsh again.",
          status.detail);
  }
}

}  // namespace

void CudaBackend::check(Status status) {
  if (status.code != Status::kOk) throw BackendError(explain(status));
}

std::byte* CudaBackend::allocate(size_t bytes, Contents contents) {
  std::byte* data = nullptr;
  const Status status = driver_.allocate(data, bytes, contents);
  if (status.code == Status::kOutOfMemory) return nullptr;
  check(status);
  held_bytes += as_counted(bytes);
  return data;
}

void CudaBackend::deallocate(std::byte* data, size_t bytes) noexcept {
  const Status status = driver_.deallocate(data);
  if (status.code != Status::kOk) unreported_ = status;
  held_bytes -= as_counted(bytes);
}

void CudaBackend::upload(std::byte* device, const std::byte* host, size_t bytes) {
  if (bytes > 0) check(driver_.upload(device, host, bytes));
}

void CudaBackend::download(std::byte* host, const std::byte* device, size_t bytes) {
  check(std::exchange(unreported_, {}));
  if (bytes > 0) check(driver_.download(host, device, bytes));
}

void CudaBackend::synchronize() {
  check(std::exchange(unreported_, {}));
  check(driver_.synchronize());
}

CudaBackend::Scratch::Scratch(CudaBackend& backend, Dtype element, Ints shape, Contents contents)
    : View(contiguous(nullptr, element, std::move(shape))), backend_(backend) {
  // An expanded tensor may have more elements than there are addresses.
  if (!__builtin_mul_overflow(count_of(sizes), element_size(dtype), &bytes_))
    data = backend_.allocate(bytes_, contents);
  if (data == nullptr) check({Status::kOutOfMemory});
}

size_t bytes_in_use() { return held_bytes; }

std::unique_ptr<Backend> make_backend(Driver& driver) {
  return std::make_unique<CudaBackend>(driver);
}

}  // namespace tsh::kernels::cuda
