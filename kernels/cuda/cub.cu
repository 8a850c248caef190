#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

#include "kernels/cuda/libraries.h"

namespace tsh::kernels::cuda {
namespace {

// Given no workspace, a CUB algorithm only says how much it needs, which is at least one byte.
template <typename Algorithm>
cudaError_t with_workspace(Algorithm algorithm) {
  void* workspace = nullptr;
  size_t bytes = 0;
  cudaError_t error = algorithm(workspace, bytes);
  if (error == cudaSuccess) error = allocate_on_device(workspace, bytes);
  if (error != cudaSuccess) return error;
  error = algorithm(workspace, bytes);
  const cudaError_t freeing = free_on_device(workspace);
  return error != cudaSuccess ? error : freeing;
}

cub::DoubleBuffer<uint64_t> double_buffer(const Pairs::Buffers& buffers) {
  return {reinterpret_cast<uint64_t*>(buffers[0]), reinterpret_cast<uint64_t*>(buffers[1])};
}

struct IsSet {
  const uint8_t* mask;

  __device__ bool operator()(int64_t position) const { return mask[position] != 0; }
};

}  // namespace

cudaError_t cub_sort(Pairs& pairs, int first_bit, int end_bit) {
  auto keys = double_buffer(pairs.keys);
  auto values = double_buffer(pairs.values);
  const cudaError_t error = with_workspace([&](void* workspace, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, values, pairs.count, first_bit,
                                           end_bit, kStream);
  });
  if (keys.selector != 0) std::swap(pairs.keys[0], pairs.keys[1]);
  if (values.selector != 0) std::swap(pairs.values[0], pairs.values[1]);
  return error;
}

cudaError_t cub_select(int64_t* positions, int64_t* count, const uint8_t* mask, int64_t first,
                       int64_t end) {
  return with_workspace([&](void* workspace, size_t& bytes) {
    return cub::DeviceSelect::If(workspace, bytes, thrust::counting_iterator<int64_t>(first),
                                 positions, count, static_cast<int>(end - first), IsSet{mask},
                                 kStream);
  });
}

}  // namespace tsh::kernels::cuda
