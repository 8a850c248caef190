// Kernels with a fault each, to show that the stand-in catches them:  planted_faults NAME
// It prints what the next wait says.

#include <cuda_runtime.h>

#include <cstdio>
#include <map>
#include <string>

namespace {

constexpr int kThreads = 64;

template <bool HasBarrier>
__global__ void reverse(int* numbers) {
  __shared__ int staged[kThreads];
  staged[threadIdx.x] = numbers[threadIdx.x];
  if (HasBarrier) __syncthreads();
  numbers[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

__global__ void count_without_atomics(int* numbers) { ++numbers[0]; }

__global__ void store_own_index(int* numbers) { numbers[0] = threadIdx.x; }

__global__ void load_misaligned(int* numbers) {
  const int4 four = *reinterpret_cast<int4*>(numbers + 1);
  if (threadIdx.x == 0) numbers[9] = four.x ^ four.y ^ four.z ^ four.w;
}

__global__ void read_past_the_end(int* numbers) {
  if (numbers[threadIdx.x + 1] == 0) numbers[0] = 0;
}

__global__ void skip_a_barrier(int* numbers) {
  if (threadIdx.x < kThreads / 2) __syncthreads();
  numbers[threadIdx.x] = 0;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)(int*)> kernels = {{"none", reverse<true>},
                                                         {"freed", reverse<true>},
                                                         {"shared_race", reverse<false>},
                                                         {"global_race", count_without_atomics},
                                                         {"two_values", store_own_index},
                                                         {"misaligned", load_misaligned},
                                                         {"out_of_bounds", read_past_the_end},
                                                         {"barrier", skip_a_barrier}};
  const std::string name = argv[1];
  int* numbers = nullptr;
  cudaMalloc(&numbers, kThreads * sizeof(int));
  if (name == "freed") cudaFree(numbers);
  kernels.at(name)<<<1, kThreads>>>(numbers);
  const cudaError_t error = cudaStreamSynchronize(nullptr);
  std::puts(error == cudaSuccess ? "no fault" : cudaGetErrorString(error));
}
