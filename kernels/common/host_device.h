#pragma once

// Marks code that both the CPU and the CUDA back end compile.
#ifdef __CUDACC__
#define TSH_HOST_DEVICE __host__ __device__
#else
#define TSH_HOST_DEVICE
#endif
