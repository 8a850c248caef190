#pragma once

// The class behind make_backend. Each family of its operations is defined in a file of its own.

#include <array>
#include <functional>
#include <memory>
#include <type_traits>

#include "kernels/common/backend.h"
#include "kernels/cuda/driver.h"
#include "kernels/cuda/kernel_list.h"
#include "kernels/cuda/launch_plan.h"
#include "kernels/cuda/views.h"

namespace tsh::kernels::cuda {

template <typename... Inputs>
LoopPlan loop_over(const StridedView& output, const Inputs&... inputs) {
  return plan_loop(output, std::array<StridedView, sizeof...(Inputs)>{inputs...});
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(Driver& driver);

  // backend.cpp
  std::byte* allocate(size_t bytes, Contents contents) override;
  void deallocate(std::byte* data, size_t bytes) noexcept override;
  void upload(std::byte* device, const std::byte* host, size_t bytes) override;
  void download(std::byte* host, const std::byte* device, size_t bytes) override;
  void synchronize() override;
  void release_cached_memory() override;

  // elementwise.cpp
  void fill(const LoopPlan& plan, uint64_t bits) override;
  void copy(const LoopPlan& plan) override;
  void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) override;
  void zero_triangle(const TrianglePlan& plan) override;
  void tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) override;

  // sums.cpp
  void reduce(Reduction reduction, const StridedView& output, const StridedView& input) override;
  void cumulative_sum(const StridedView& output, const StridedView& input, int dim) override;
  void cumulative_product(const StridedView& output, const StridedView& input, int dim) override;
  void matmul(const StridedView& output, const StridedView& left,
              const StridedView& right) override;

  // indexing.cpp
  bool add_offsets(const StridedView& offsets, const StridedView& index,
                   const IndexedDimension& dim) override;
  void gather(const StridedView& output, const StridedView& source,
              const StridedView& offsets) override;
  void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
               Combine combine, const Targets& targets) override;
  void list_true(const StridedView& output, const StridedView& mask) override;

  // sort.cpp
  void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                      const Ordering& ordering) override;
  int64_t group_by_sorting(IntSpan keys, int64_t limit, const Grouping& grouping) override;
  int64_t group_by_merging(IntSpan keys, int64_t limit, int64_t split,
                           const Grouping& grouping) override;

 private:
  // A contiguous array for one operation's own use. Freeing it is queued behind the launches.
  class Scratch : public View {
   public:
    Scratch(CudaBackend& backend, Dtype element, Ints shape,
            Contents contents = Contents::kAnything);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() { backend_.deallocate(data, bytes_); }

   private:
    CudaBackend& backend_;
    size_t bytes_;
  };

  static void check(Status status);

  // Repeats a call that ran out of memory, once all freed memory has been given back.
  Status with_enough_memory(const std::function<Status()>& call);

  // The bytes that copying a host scalar puts into an element of `dtype`.
  static uint64_t copied_bits(const StridedView& scalar, Dtype dtype);

  // Waits for the device.
  template <typename T>
  T read(const std::byte* device) {
    T value;
    download(reinterpret_cast<std::byte*>(&value), device, sizeof value);
    return value;
  }

  template <typename Kernel>
  void launch(const Kernel& kernel, Geometry geometry) {
    static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) < kMaxParameterBytes);
    check(driver_.launch(Kernels::kIndexOf<Kernel>, geometry, &kernel));
  }

  // Completes `kernel` with the operands and the walk. `plan` is that of a Slice.
  template <typename Kernel>
  void launch_packs(Kernel kernel, const LoopPlan& plan) {
    kernel.operands = device_operands(plan);
    kernel.walk = plan_packs(plan, Kernel::kLanes);
    launch(kernel, pack_geometry(plan, kernel.walk));
  }

  // For a kernel that is the same for every slice.
  template <typename Kernel>
  void launch_loop(const Kernel& kernel, const LoopPlan& plan) {
    for_each_slice(plan, [&](const Slice& slice) { launch_packs(kernel, slice.plan); });
  }

  // Streams as much of `slice` as suits `kernel`, and passes any rest to `otherwise`.
  template <typename Kernel>
  void launch_stream(Kernel kernel, int lanes, const Slice& slice, const SliceVisitor& otherwise);
  template <typename In, typename Group>
  bool map_by_stream(int functor, const LoopPlan& plan);
  void launch_pointwise(int functor, Dtype arithmetic, const LoopPlan& plan);
  void cast(const LoopPlan& plan);
  void launch_fill(const LoopPlan& plan, uint64_t bits);
  void enumerate(const LoopPlan& plan);

  // contiguous_sum.cpp. The first does nothing, and returns false, for any other layout.
  bool sum_contiguous(Reduction reduction, const LoopPlan& plan);
  void sum_along(int dim, const LoopPlan& plan, SumEnding ending);

  template <typename Total>
  void reduce_planned(Reduce<Total> kernel, const LoopPlan& plan);
  void reduce_compacted(Reduction reduction, const StridedView& output, const StridedView& input);
  template <typename Kernel>
  void launch_segments(Kernel kernel, const LoopPlan& plan);
  void multiply_in_float32(const View& output, const View& left, const View& right);
  void multiply_by_dots(const View& output, const View& left, const View& right);
  Gemm::Factor blas_factor(const View& factor, std::unique_ptr<Scratch>& packed);

  // Sorts the two int64 arrays, stably, by some bits of `keys`. Their data may move.
  void sort_pairs(Scratch& keys, Scratch& values, int first_bit, int end_bit);

  Driver& driver_;
  Status unreported_;  // A failure of deallocate(), kept until the host next waits for the device.
};

}  // namespace tsh::kernels::cuda
