// Plans the launches of SumRows and SumColumns.

#include <algorithm>

#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

// A few times what an H100 holds. Columns get fewer, as each of their threads stores its totals.
constexpr int64_t kThreadsForRows = int64_t{1} << 20;
constexpr int64_t kThreadsForColumns = int64_t{1} << 18;
// A part is worth a second launch only if each of its threads has this many loads to make.
constexpr int64_t kLeastLoadsInPart = 8 * kBatchPacks;

int lanes_in_sum(int dim, Dtype dtype) {
  return visit_dtype(
      dtype, [&]<typename T>(T) { return dim == 0 ? SumRows<T>::kLanes : SumColumns<T>::kLanes; });
}

int64_t count_parts(int64_t wanted_threads, int64_t threads_in_part, int64_t loads_in_thread) {
  return std::max<int64_t>(
      std::min(wanted_threads / threads_in_part, loads_in_thread / kLeastLoadsInPart), 1);
}

}  // namespace

bool CudaBackend::sum_contiguous(Reduction reduction, const LoopPlan& plan) {
  const Dtype dtype = plan.operands[reducing::kInput].dtype;
  const std::span dims = std::span(plan.dims).first(plan.rank);
  if ((reduction != Reduction::kSum && reduction != Reduction::kMean) ||
      plan.operands[reducing::kOutput].dtype != (is_floating(dtype) ? dtype : Dtype::kInt64) ||
      std::ranges::count_if(dims, is_reduced) != 1) {
    return false;
  }
  const auto dim = static_cast<int>(std::ranges::find_if(dims, is_reduced) - dims.begin());
  const int lanes = lanes_in_sum(dim, dtype);
  const bool suits =
      dim == 0 ? dims[0].strides[reducing::kInput] == element_size(dtype)
               : dims[0].size % lanes == 0 && has_aligned_rows(plan, reducing::kInput, lanes);
  const int64_t outputs = plan.count / dims[dim].size;
  if (!suits || dims[0].size / lanes < kWarpThreads || outputs > kMaxBlocks) return false;
  sum_along(dim, plan,
            {reduction == Reduction::kMean ? static_cast<double>(dims[dim].size) : 0, dtype});
  return true;
}

void CudaBackend::sum_along(int dim, const LoopPlan& plan, SumEnding ending) {
  const Dtype dtype = plan.operands[reducing::kInput].dtype;
  const int lanes = lanes_in_sum(dim, dtype);
  const int64_t length = plan.dims[dim].size;
  const int64_t outputs = plan.count / length;
  const int64_t packs = divide_up(plan.dims[0].size, lanes);
  const int team_size_log2 = std::clamp(bits_below(divide_up(packs, kBatchPacks)),
                                        bits_below(kWarpThreads), bits_below(kBlockThreads));
  const int64_t parts =
      dim == 0 ? count_parts(kThreadsForRows, outputs << team_size_log2, packs >> team_size_log2)
               : count_parts(kThreadsForColumns, outputs / lanes, length);

  const auto launch_sum = [&](const LoopPlan& loop, SumEnding end) {
    const SumWalk walk = {.length = length,
                          .span = divide_up(dim == 0 ? packs : length, parts),
                          .parts = Divider(parts),
                          .steps = loop.dims[dim].strides,
                          .outputs = plan_nest(loop, dim),
                          .count = (dim == 0 ? outputs : outputs / lanes) * parts};
    visit_dtype(dtype, [&]<typename T>(T) {
      if (dim == 0) {
        launch(SumRows<T>{device_operands(loop), walk, end, team_size_log2},
               {divide_up(walk.count << team_size_log2, kBlockThreads), kBlockThreads});
      } else {
        launch(SumColumns<T>{device_operands(loop), walk, end, Divider(packs),
                             loop.dims[0].strides[reducing::kOutput]},
               {divide_up(walk.count, kStreamThreads), kStreamThreads});
      }
    });
  };
  if (parts == 1) return launch_sum(plan, ending);

  // The totals lie as the input does, with the parts in place of the summed dimension.
  const Scratch totals(*this, is_floating(dtype) ? Dtype::kFloat64 : Dtype::kInt64,
                       {outputs, parts});
  LoopPlan first = plan;
  LoopPlan second = plan;
  first.operands[reducing::kOutput] =
      second.operands[reducing::kInput] = {totals.data, totals.dtype};
  second.dims[dim].size = parts;
  second.count = 1;
  for (int d = 0; d < plan.rank; ++d) {
    first.dims[d].strides[reducing::kOutput] = second.dims[d].strides[reducing::kInput] =
        second.count * element_size(totals.dtype);
    second.count *= second.dims[d].size;
  }
  launch_sum(first, {});
  sum_along(dim, second, ending);
}

}  // namespace tsh::kernels::cuda
