#include "kernels/cuda/backend.h"

#include <fmt/core.h>

#include <chrono>
#include <string>
#include <thread>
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
    case Status::kDriverMismatch:
      return fmt::format(
          "the parts of the NVIDIA driver do not match each other or this GPU ({})\nhelp: reboot "
          "if "
          "the driver was updated, and take any cuda-compat folder off LD_LIBRARY_PATH.",
          status.detail);
    case Status::kNoCompiler:
      return "the NVIDIA driver must compile the kernels for this GPU, but lacks its "
             "compiler\nhelp: "
             "install libnvidia-ptxjitcompiler, or build tensorsh on this machine.";
    case Status::kGpuBusy:
      return "the GPU is busy, or set to serve one process at a time\nhelp: see in nvidia-smi who "
             "uses it, or choose another with CUDA_VISIBLE_DEVICES.";
    case Status::kNoGpu:
      return "the NVIDIA driver finds no GPU\nhelp: use device=\"cpu\", or check nvidia-smi and "
             "the variable CUDA_VISIBLE_DEVICES.";
    case Status::kGpuTooOld:
      return fmt::format(
          "the GPU is too old for this build of tensorsh ({})\nhelp: use device=\"cpu\", or build "
          "on this machine with a CUDA Toolkit that supports this GPU.",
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

void say_compiling(int major, int minor) {
  fmt::print(stderr,
             "note: this build has no machine code for compute capability {}.{}, so the NVIDIA "
             "driver is compiling some. It keeps the result; a build on this machine needs none.\n",
             major, minor);
}

}  // namespace

CudaBackend::CudaBackend(Driver& driver) : driver_(driver) { check(driver_.start(say_compiling)); }

Status CudaBackend::with_enough_memory(const std::function<Status()>& call) {
  const Status status = call();
  if (status.code != Status::kOutOfMemory) return status;
  release_cached_memory();
  return call();
}

void CudaBackend::release_cached_memory() {
  synchronize();
  check(driver_.release_cached_memory());
}

void CudaBackend::check(Status status) {
  if (status.code != Status::kOk) throw BackendError(explain(status));
}

std::byte* CudaBackend::allocate(size_t bytes, Contents contents) {
  std::byte* data = nullptr;
  const Status status = with_enough_memory([&] { return driver_.allocate(data, bytes, contents); });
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
  synchronize();
  if (bytes > 0) check(driver_.upload(device, host, bytes));
}

void CudaBackend::download(std::byte* host, const std::byte* device, size_t bytes) {
  synchronize();
  if (bytes > 0) check(driver_.download(host, device, bytes));
}

// It polls, since Ctrl-C could not end one of CUDA's own waits. It spins at first, as those do.
void CudaBackend::synchronize() {
  using namespace std::chrono_literals;
  check(std::exchange(unreported_, {}));
  const auto start = std::chrono::steady_clock::now();
  Status status;
  while ((status = driver_.poll()).code == Status::kWorking) {
    if (std::chrono::steady_clock::now() - start < 100ms) continue;
    throw_if_interrupted();
    std::this_thread::sleep_for(200us);
  }
  check(status);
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
