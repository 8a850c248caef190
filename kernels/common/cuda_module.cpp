#include "kernels/common/cuda_module.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "kernels/cuda/backend.h"

namespace tsh::kernels {
namespace {

Backend* started_backend = nullptr;  // Never destroyed, as static objects may hold tensors.

}  // namespace

std::string installed_cuda_module() {
  std::error_code error;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", error);
  const auto path = program.parent_path() / "libtensorsh_cuda.so";
  if (error || !std::filesystem::exists(path, error)) {
    throw BackendError(
        "this build of tensorsh has no CUDA module (no libtensorsh_cuda.so beside the "
        "program)\nhelp: use device=\"cpu\", or install the CUDA Toolkit and build again with nvcc "
        "on the PATH.");
  }
  return path;
}

std::unique_ptr<Backend> load_cuda_backend(const std::string& path) {
  // Given a bare name, dlopen would search the system's folders and not the current one.
  const std::filesystem::path file = std::filesystem::path(".") / path;
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "tensorsh_cuda_driver") : nullptr;
  if (entry == nullptr) {
    throw BackendError(
        fmt::format("cannot load the CUDA module: {}\nhelp: use device=\"cpu\", check the variable "
                    "TENSORSH_CUDA_MODULE, or build tensorsh again.",
                    dlerror()));
  }
  return cuda::make_backend(*reinterpret_cast<decltype(&tensorsh_cuda_driver)>(entry)());
}

size_t cuda_bytes_in_use() { return cuda::bytes_in_use(); }

Backend& cuda_backend() {
  if (started_backend != nullptr) return *started_backend;
  const char* named = std::getenv("TENSORSH_CUDA_MODULE");
  const bool overridden = named != nullptr && *named != '\0';
  started_backend = load_cuda_backend(overridden ? named : installed_cuda_module()).release();
  return *started_backend;
}

Backend* started_cuda_backend() { return started_backend; }

}  // namespace tsh::kernels
