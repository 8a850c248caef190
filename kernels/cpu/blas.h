#pragma once

// OpenBLAS, loaded on first use because linking it would triple the time to start.

#include <utility>

namespace tsh::kernels::cpu {

// The CBLAS constants and signature, so that building needs no BLAS header.
inline constexpr int kRowMajor = 101;
inline constexpr int kAsStored = 111;
inline constexpr int kTransposed = 112;

template <typename T>
using Gemm = void (*)(int order, int a_form, int b_form, int m, int n, int k, T alpha, const T* a,
                      int a_pitch, const T* b, int b_pitch, T beta, T* c, int c_pitch);

// Each call runs on the caller's thread, and several threads may call at once.
using Blas = std::pair<Gemm<float>, Gemm<double>>;

// Throws BackendError if the library is missing.
const Blas& blas();

// Whether there is room for `threads` calls at once. Throws BackendError if there is none for one.
bool blas_has_room_for(int threads);

}  // namespace tsh::kernels::cpu
