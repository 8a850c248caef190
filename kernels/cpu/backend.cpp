#include <cstring>

#include "kernels/common/index_steps.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/grouping.h"
#include "kernels/cpu/indexing.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/scan.h"
#include "kernels/cpu/sequences.h"
#include "kernels/cpu/sort.h"

namespace tsh::kernels::cpu {
namespace {

class CpuBackend final : public Backend, FusedKernels {
 public:
  std::byte* allocate(size_t bytes, Contents contents) override {
    return allocate_block(bytes, contents);
  }

  void deallocate(std::byte* data, size_t bytes) noexcept override { free_block(data, bytes); }

  void upload(std::byte* device, const std::byte* host, size_t bytes) override {
    if (bytes != 0) std::memcpy(device, host, bytes);
  }

  void download(std::byte* host, const std::byte* device, size_t bytes) override {
    if (bytes != 0) std::memcpy(host, device, bytes);
  }

  void synchronize() override {}

  FusedKernels* fused() override { return this; }

  void softmax(const StridedView& output, const StridedView& input, int dim,
               bool in_logs) override {
    cpu::softmax(output, input, dim, in_logs);
  }

  bool gather_along(const StridedView& output, const StridedView& source, const StridedView& index,
                    const IndexedDimension& dim) override {
    return cpu::gather_along(output, source, index, dim);
  }

  void fill(const LoopPlan& plan, uint64_t bits) override { fill_elements(plan, bits); }

  void copy(const LoopPlan& plan) override { copy_elements(plan); }

  void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) override {
    map_elements(plan, functor_loop(functor, arithmetic));
  }

  void zero_triangle(const TrianglePlan& plan) override { zero_triangles(plan); }

  void tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) override {
    cpu::tabulate(data, dtype, count, sequence);
  }

  void reduce(Reduction reduction, const StridedView& output, const StridedView& input) override {
    cpu::reduce(reduction, output, input);
  }

  void cumulative_sum(const StridedView& output, const StridedView& input, int dim) override {
    cpu::cumulative_sum(output, input, dim);
  }
  void cumulative_product(const StridedView& output, const StridedView& input, int dim) override {
    cpu::cumulative_product(output, input, dim);
  }

  void matmul(const StridedView& output, const StridedView& left,
              const StridedView& right) override {
    cpu::matmul(output, left, right);
  }

  bool add_offsets(const StridedView& offsets, const StridedView& index,
                   const IndexedDimension& dim) override {
    return cpu::add_offsets(offsets, index, dim);
  }

  void gather(const StridedView& output, const StridedView& source,
              const StridedView& offsets) override {
    cpu::gather(output, source, offsets);
  }

  void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
               Combine combine, const Targets& /*targets*/) override {
    cpu::scatter(output, offsets, values, combine);
  }

  void list_true(const StridedView& output, const StridedView& mask) override {
    cpu::list_true(output, mask);
  }

  void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                      const Ordering& ordering) override {
    cpu::sort_positions(positions, input, dim, ordering);
  }

  int64_t group_by_sorting(IntSpan keys, int64_t /*limit*/, const Grouping& grouping) override {
    return cpu::group_by_sorting(keys, grouping);
  }

  int64_t group_by_merging(IntSpan keys, int64_t /*limit*/, int64_t split,
                           const Grouping& grouping) override {
    return merge_groups(keys, split, grouping);
  }
};

// Never destroyed, so that a storage in a static variable can still be freed at exit.
union Immortal {
  constexpr Immortal() : backend() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.

  CpuBackend backend;
};

constinit Immortal instance;

}  // namespace

Backend& backend() { return instance.backend; }

}  // namespace tsh::kernels::cpu
