// cuBLAS is loaded at the first large product, so nothing else needs more than the driver.

#include <cublas_v2.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "kernels/cuda/libraries.h"

namespace tsh::kernels::cuda {
namespace {

// The header overloads this name. The cast shows that the type is that of one of the two.
using GemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                        int, int, const void*, const void*, cudaDataType, int,
                                        long long, const void*, cudaDataType, int, long long,
                                        const void*, void*, cudaDataType, int, long long, int,
                                        cublasComputeType_t, cublasGemmAlgo_t);
static_assert(sizeof(static_cast<GemmFunction>(&cublasGemmStridedBatchedEx)) > 0);

// A grid has at most this many layers, and not every kernel of cuBLAS takes more matrices.
constexpr int64_t kMaxBatch = 65535;

cudaDataType data_type(Dtype dtype) {
  if (dtype == Dtype::kFloat16) return CUDA_R_16F;
  if (dtype == Dtype::kBFloat16) return CUDA_R_16BF;
  return dtype == Dtype::kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasOperation_t form_of(const Gemm::Factor& factor) {
  return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

class Cublas {
 public:
  // Does nothing once it has succeeded.
  Status start() {
    if (handle_ != nullptr) return {};
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto find = [&]<typename Function>(Function& function, const char* symbol) {
      function = reinterpret_cast<Function>(dlsym(library, symbol));
      return function != nullptr;
    };
    decltype(&cublasCreate_v2) create = nullptr;
    if (library == nullptr || !find(create, "cublasCreate_v2") ||
        !find(set_math_mode_, "cublasSetMathMode") || !find(describe_, "cublasGetStatusString") ||
        !find(gemm_, "cublasGemmStridedBatchedEx")) {
      return {Status::kNoCublas, dlerror()};
    }
    cublasHandle_t handle = nullptr;  // A new one works on the default stream.
    const cublasStatus_t status = create(&handle);
    if (status == CUBLAS_STATUS_SUCCESS) handle_ = handle;
    return status_of(status);
  }

  // 16-bit floats are summed in float32 and rounded once, and float32 is never rounded to TF32.
  Status multiply(const Gemm& gemm) const {
    const cublasStatus_t status =
        set_math_mode_(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (status != CUBLAS_STATUS_SUCCESS) return status_of(status);
    return status_of(gemm.dtype == Dtype::kFloat64 ? multiply_in<double>(gemm, CUBLAS_COMPUTE_64F)
                                                   : multiply_in<float>(gemm, CUBLAS_COMPUTE_32F));
  }

 private:
  template <typename Real>
  cublasStatus_t multiply_in(const Gemm& gemm, cublasComputeType_t compute) const {
    const auto& [dtype, count, rows, columns, depth, left, right, product] = gemm;
    const cudaDataType type = data_type(dtype);
    const Real alpha = 1;
    const Real beta = 0;  // So the product is not read.
    const int64_t stride = int64_t{rows} * columns;
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (int64_t done = 0; done < count && status == CUBLAS_STATUS_SUCCESS; done += kMaxBatch) {
      const int64_t bytes = done * element_size(dtype);
      status =
          gemm_(handle_, form_of(left), form_of(right), rows, columns, depth, &alpha,
                left.data + bytes * left.stride, type, left.pitch, left.stride,
                right.data + bytes * right.stride, type, right.pitch, right.stride, &beta,
                product + bytes * stride, type, rows, stride,
                static_cast<int>(std::min(count - done, +kMaxBatch)), compute, CUBLAS_GEMM_DEFAULT);
    }
    return status;
  }

  Status status_of(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return {};
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
      return {Status::kUnsupported, describe_(status)};
    return {status == CUBLAS_STATUS_ALLOC_FAILED ? Status::kOutOfMemory : Status::kFailed,
            describe_(status)};
  }

  cublasHandle_t handle_ = nullptr;
  decltype(&cublasSetMathMode) set_math_mode_ = nullptr;
  decltype(&cublasGetStatusString) describe_ = nullptr;
  GemmFunction gemm_ = nullptr;
};

}  // namespace

Status cublas_multiply(const Gemm& gemm) {
  static Cublas cublas;
  const Status status = cublas.start();
  return status.code == Status::kOk ? cublas.multiply(gemm) : status;
}

}  // namespace tsh::kernels::cuda
