#include "kernels/cpu/blas.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "kernels/common/backend_fwd.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/memory.h"

namespace tsh::kernels::cpu {
namespace {

void* required(void* found) {
  if (found != nullptr) return found;
  throw BackendError(
      fmt::format("a matrix product of this size needs OpenBLAS, which could not be loaded: "
                  "{}\nhelp: on Debian or Ubuntu, install the package libopenblas0-pthread",
                  dlerror()));
}

Blas load() {
  // Our threads share out the product. A second pool would fight them for the cores, and would make
  // the result depend on its size.
  setenv("OPENBLAS_NUM_THREADS", "1", /*overwrite=*/1);
  // OpenBLAS picks kernels by processor model, and picks its slowest for a model that it does not
  // know.
  if (const Isa isa = detect_isa(); isa != Isa::kBaseline) {
    setenv("OPENBLAS_CORETYPE", isa == Isa::kAvx512 ? "SkylakeX" : "Haswell", /*overwrite=*/0);
  }
  void* library = required(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL));
  return {reinterpret_cast<Gemm<float>>(required(dlsym(library, "cblas_sgemm"))),
          reinterpret_cast<Gemm<double>>(required(dlsym(library, "cblas_dgemm")))};
}

}  // namespace

const Blas& blas() {
  static const Blas loaded = load();
  return loaded;
}

bool blas_has_room_for(int threads) {
  // OpenBLAS maps 128 MiB for each call in progress, and if that fails, tries again for ever.
  constexpr size_t kMebibytesPerCall = 136;
  // A new thread also needs a stack and a heap.
  if (has_address_space(threads * (2 * kMebibytesPerCall << 20))) return true;
  if (has_address_space(kMebibytesPerCall << 20)) return false;
  throw BackendError(
      fmt::format("a matrix product of this size needs {} MiB of address space for OpenBLAS\nhelp: "
                  "delete some tensors, or raise 'ulimit -v'",
                  kMebibytesPerCall));
}

}  // namespace tsh::kernels::cpu
