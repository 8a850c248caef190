#include "kernels/common/cuda_module.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tsh::kernels {
namespace {

std::string module_path() {
  const char* named = std::getenv("TENSORSH_CUDA_MODULE");
  if (named != nullptr && *named != '\0') return named;

  std::error_code error;
  const auto path =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / "libtensorsh_cuda.so";
  if (error || !std::filesystem::exists(path, error)) {
    throw BackendError(
        "this build of tensorsh has no CUDA module\n"
        "Use device=\"cpu\", or install the CUDA Toolkit and build again with nvcc on the PATH.");
  }
  return path;
}

Backend& load(const std::string& path) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "tensorsh_cuda_backend") : nullptr;
  if (entry == nullptr)
    throw BackendError(fmt::format("cannot load the CUDA module: {}", dlerror()));
  return *reinterpret_cast<Backend* (*)()>(entry)();
}

}  // namespace

Backend& cuda_backend() {
  static Backend& backend = load(module_path());
  return backend;
}

}  // namespace tsh::kernels
