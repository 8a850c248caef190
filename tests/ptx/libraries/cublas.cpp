// The calls of cuBLAS that the module makes, as plain loops. The module finds them by dlopen and
// dlsym, which the linker redirects here.

#include <cublas_v2.h>

#include <bit>
#include <map>
#include <string_view>

#include "tests/host_driver/plain_gemm.h"
#include "tests/ptx/device.h"

namespace {

using tsh::Dtype;
using tsh::ptx::Device;

cublasStatus_t create(cublasHandle_t* handle) {
  *handle = reinterpret_cast<cublasHandle_t>(&Device::get());
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_math_mode(cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; }

const char* describe(cublasStatus_t) { return "an error of the cuBLAS stand-in"; }

std::byte* resolve(const std::byte* address, size_t bytes) try {
  return Device::get().memory.at(std::bit_cast<uint64_t>(address), bytes);
} catch (const tsh::ptx::Fault&) {
  return nullptr;
}

// It refuses what a real one may: long batches, and bfloat16 before Ampere.
cublasStatus_t multiply(cublasHandle_t, cublasOperation_t left_form, cublasOperation_t right_form,
                        int rows, int columns, int depth, const void* alpha, std::byte* left,
                        cudaDataType type, int left_pitch, long long left_stride, std::byte* right,
                        cudaDataType right_type, int right_pitch, long long right_stride,
                        const void* beta, std::byte* product, cudaDataType product_type, int pitch,
                        long long stride, int count, cublasComputeType_t compute,
                        cublasGemmAlgo_t) {
  const Dtype dtype = type == CUDA_R_64F   ? Dtype::kFloat64
                      : type == CUDA_R_32F ? Dtype::kFloat32
                      : type == CUDA_R_16F ? Dtype::kFloat16
                                           : Dtype::kBFloat16;
  if (dtype == Dtype::kBFloat16 && Device::get().capability() < 80)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const bool is_double = compute == CUBLAS_COMPUTE_64F;
  const auto scale = [&](const void* number) {
    return is_double ? *static_cast<const double*>(number) : *static_cast<const float*>(number);
  };
  const bool is_valid = count <= 65535 && right_type == type && product_type == type &&
                        is_double == (dtype == Dtype::kFloat64) && scale(alpha) == 1 &&
                        scale(beta) == 0 && pitch == rows && stride == int64_t{rows} * columns;
  const bool is_done =
      is_valid && tsh::kernels::cuda::multiply_plainly(
                      {dtype,
                       count,
                       rows,
                       columns,
                       depth,
                       {left, left_form == CUBLAS_OP_T, left_pitch, left_stride},
                       {right, right_form == CUBLAS_OP_T, right_pitch, right_stride},
                       product},
                      resolve);
  return is_done ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker chose the names.
extern "C" void* __wrap_dlopen(const char*, int) { return &Device::get(); }

extern "C" void* __wrap_dlsym(void*, const char* name) {
  const std::map<std::string_view, void*> functions = {
      {"cublasCreate_v2", reinterpret_cast<void*>(create)},
      {"cublasSetMathMode", reinterpret_cast<void*>(set_math_mode)},
      {"cublasGetStatusString", reinterpret_cast<void*>(describe)},
      {"cublasGemmStridedBatchedEx", reinterpret_cast<void*>(multiply)}};
  return functions.at(name);
}
// NOLINTEND(readability-identifier-naming)
