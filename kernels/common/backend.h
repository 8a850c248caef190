#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/backend_fwd.h"
#include "kernels/common/dtype.h"
#include "kernels/common/indexing.h"
#include "kernels/common/loop_plan.h"

namespace tsh::kernels {

enum class Reduction : uint8_t;  // In reduction.h.
struct Ordering;                 // In sort_key.h.
struct Sequence;                 // In sequence.h.

// Optional kernels, each of which does in one pass what would take several of Backend's. No input
// shares a byte with the output.
class FusedKernels {
 public:
  // Both are contiguous, and both float32 or both float64.
  virtual void softmax(const StridedView& output, const StridedView& input, int dim,
                       bool in_logs) = 0;

  // Backend::add_offsets for one index, and then Backend::gather. If an index is out of range, it
  // returns false, and the output is then unspecified.
  virtual bool gather_along(const StridedView& output, const StridedView& source,
                            const StridedView& index, const IndexedDimension& dim) = 0;

 protected:
  ~FusedKernels() = default;
};

// The kernels that every device implements. An input is either the very same elements as the
// output, index for index, or shares no byte with it; and the output has at least one element and
// does not overlap itself, except where noted. On the CPU, reductions, products and sorts poll for
// interrupts.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // `bytes` is positive. Returns null when the memory cannot be had.
  virtual std::byte* allocate(size_t bytes, Contents contents) = 0;
  virtual void deallocate(std::byte* data, size_t bytes) noexcept = 0;

  virtual void upload(std::byte* device, const std::byte* host, size_t bytes) = 0;
  virtual void download(std::byte* host, const std::byte* device, size_t bytes) = 0;
  virtual void synchronize() = 0;
  virtual void release_cached_memory() {}

  // Null if the device has none.
  virtual FusedKernels* fused() { return nullptr; }

  // Sets each element to the low bytes of `bits`. With a second operand, of dtype bool, only the
  // elements where it is true are stored to. The output may overlap itself.
  virtual void fill(const LoopPlan& plan, uint64_t bits) = 0;

  // Copies operand 1, converting it if the dtypes differ. Only this kernel takes a sequential plan.
  virtual void copy(const LoopPlan& plan) = 0;

  // Converts each input to `arithmetic`, applies the member of Functors at index `functor`, and
  // converts its result to the output's dtype. `arithmetic` is the arithmetic_dtype of a dtype
  // that the functor accepts.
  virtual void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) = 0;

  // Stores to the zeroed elements alone, and reads none. The output may overlap itself.
  virtual void zero_triangle(const TrianglePlan& plan) = 0;

  // Fills `count` contiguous elements.
  virtual void tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) = 0;

  // From here on, no input shares a byte with the output.

  // Reduces each dimension where `output` has size 1 and `input`, of the same rank, another size.
  virtual void reduce(Reduction reduction, const StridedView& output, const StridedView& input) = 0;

  // Running sums along `dim`, of one dtype other than bool. Floats are added up in a wider type, if
  // there is one, and integers wrap.
  virtual void cumulative_sum(const StridedView& output, const StridedView& input, int dim) = 0;
  // The same for products, which are taken in index order, as a stretch of a line could overflow
  // where the product from its start does not.
  virtual void cumulative_product(const StridedView& output, const StridedView& input, int dim) = 0;

  // output[b] = left[b] @ right[b], for sizes (B, M, N), (B, M, K) and (B, K, N), one dtype other
  // than bool, and any input strides. `output` is contiguous, and K may be 0.
  virtual void matmul(const StridedView& output, const StridedView& left,
                      const StridedView& right) = 0;

  // offsets += index * stride, both int64, for each index that is in range. Returns whether all
  // are. Here and in the next two, the other views broadcast to the first.
  virtual bool add_offsets(const StridedView& offsets, const StridedView& index,
                           const IndexedDimension& dim) = 0;

  // output[i] is the element that lies offsets[i] past source[i].
  virtual void gather(const StridedView& output, const StridedView& source,
                      const StridedView& offsets) = 0;

  // Combines values[i] into the element that lies offsets[i] past output[i], as if in index order.
  virtual void scatter(const StridedView& output, const StridedView& offsets,
                       const StridedView& values, Combine combine, const Targets& targets) = 0;

  // Writes the index of each true element of a contiguous bool `mask`, in index order, as a row of
  // the int64 matrix `output`, which has exactly as many rows as that takes.
  virtual void list_true(const StridedView& output, const StridedView& mask) = 0;

  // Writes, for each line of `input` along `dim`, the int64 positions of its elements in the order
  // of their sort_key. If `positions` is shorter along `dim`, as for topk, it gets only the first.
  virtual void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                              const Ordering& ordering) = 0;

  // Both take any number of keys, from 0 to below `limit`, in the device's memory, and return how
  // many groups they made. In the first, equal keys form a group, and the groups ascend. The second
  // merges the keys before `split` with those from there on, and pairs equal ones as it meets them.
  virtual int64_t group_by_sorting(IntSpan keys, int64_t limit, const Grouping& grouping) = 0;
  virtual int64_t group_by_merging(IntSpan keys, int64_t limit, int64_t split,
                                   const Grouping& grouping) = 0;
};

}  // namespace tsh::kernels
