// Kernels that store one value: everywhere, under a mask, or in a triangle.

#include <algorithm>
#include <cstring>

#include "kernels/common/element.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/nest.h"
#include "kernels/cpu/tiles.h"

namespace tsh::kernels::cpu {
namespace {

// Along an expanded dimension every step would repeat the same stores. Such dimensions come first
// in a plan, as their output stride is 0.
bool repeats(const Dimension& dim) { return dim.strides[0] == 0 && dim.strides[1] == 0; }

LoopPlan without_repeats(LoopPlan plan) {
  const auto end = std::remove_if(plan.dims.begin(), plan.dims.begin() + plan.rank, repeats);
  plan.rank = static_cast<int>(end - plan.dims.begin());
  if (plan.rank == 0) plan.dims[plan.rank++] = {1, {}};
  plan.count = 1;
  for (int d = 0; d < plan.rank; ++d) plan.count *= plan.dims[d].size;
  return plan;
}

template <typename Kernel>
void skipping_repeats(const LoopPlan& plan, Kernel kernel) {
  if (plan.count > 1 && plan.dims[0].strides[0] == 0) {
    kernel(without_repeats(plan));
  } else {
    kernel(plan);
  }
}

template <typename T>
void fill_where(const Tile& tile, T value) {
  const Plane output = tile.planes[0];
  const Plane mask = tile.planes[1];
  const auto [width, height] = tile.extent;
  // Sending masked-out stores to a dummy avoids a branch, which a random mask would mispredict.
  T dummy;
  for (int64_t y = 0; y < height; ++y) {
    if (sizeof(T) >= 4 && output.step == sizeof(T) && mask.step == 1) {
      auto* __restrict row = reinterpret_cast<T*>(output.at(0, y));
      const auto* __restrict chosen = reinterpret_cast<const uint8_t*>(mask.at(0, y));
      for (int64_t x = 0; x < width; ++x) {
        if (chosen[x] != 0) row[x] = value;
      }
    } else {
      for (int64_t x = 0; x < width; ++x) {
        const std::array targets = {&dummy, reinterpret_cast<T*>(output.at(x, y))};
        *targets[*mask.at(x, y) != std::byte{0} ? 1 : 0] = value;
      }
    }
  }
}

template <typename T>
void fill_with(const LoopPlan& plan, T value) {
  if (plan.operand_count == 2) {
    for_each_tile(plan, [&](const Tile& tile) { vectorized<fill_where<T>>()(tile, value); });
    return;
  }
  if (plan.count == 1) {
    *reinterpret_cast<T*>(plan.operands[0].data) = value;
    return;
  }
  const Plane everywhere = {reinterpret_cast<std::byte*>(&value), 0, 0};
  const auto move = outgrows_cache(plan) ? stream_plane : copy_plane;
  for_each_tile(
      plan, [&](const Tile& tile) { move(tile.planes[0], everywhere, tile.extent, sizeof(T)); });
}

struct Span {
  int64_t begin;
  int64_t end;
};

// The part of a row to zero, if its first element is `excess` further from the diagonal than is
// kept and each next one `slope` further still.
Span zeroed_span(int64_t size, int64_t excess, int64_t slope) {
  if (slope > 0) return {std::clamp<int64_t>(1 - excess, 0, size), size};
  if (slope < 0) return {0, std::clamp<int64_t>(excess, 0, size)};
  return {0, excess > 0 ? size : 0};
}

template <typename T>
void zero_span(std::byte* row, int64_t step, Span span) {
  constexpr int64_t kMinMemsetCount = 8;
  if (step == 0) span.end = std::min(span.end, span.begin + 1);
  if (step == sizeof(T) && span.end - span.begin >= kMinMemsetCount) {
    std::memset(row + span.begin * step, 0, (span.end - span.begin) * step);
    return;
  }
  for (int64_t x = span.begin; x < span.end; ++x) *reinterpret_cast<T*>(row + x * step) = 0;
}

template <typename T>
void zero_rows(const LoopPlan& plan, int64_t kept_distance) {
  const Dimension row = plan.dims[0];
  if (plan.rank == 2 && plan.count < kWorkPerThread) {
    const Dimension column = plan.dims[1];
    for (int64_t y = 0; y < column.size; ++y) {
      zero_span<T>(plan.operands[0].data + y * column.strides[0], row.strides[0],
                   zeroed_span(row.size, y * column.strides[1] - kept_distance, row.strides[1]));
    }
    return;
  }
  Nest rows;
  rows.add_from(plan, 1);
  // A later row's span is nearly this one's, which is close enough to prefetch.
  constexpr int64_t kAhead = 8;
  const bool look_ahead =
      outgrows_cache(plan) && row.strides[0] == sizeof(T) && row.size * sizeof(T) <= kShortRunBytes;
  parallel_for(rows.count(), plan.count / 2, [&](int64_t begin, int64_t end) {
    Cursor cursor(rows, begin);
    for (int64_t position = begin; position < end && !plan.should_stop();
         ++position, cursor.advance()) {
      std::byte* data = plan.operands[0].data + cursor.offset(0);
      const Span span = zeroed_span(row.size, cursor.offset(1) - kept_distance, row.strides[1]);
      if (look_ahead && cursor.index(0) + kAhead < rows[0].size) {
        prefetch(data + kAhead * rows[0].strides[0] + span.begin * sizeof(T),
                 (span.end - span.begin) * sizeof(T));
      }
      zero_span<T>(data, row.strides[0], span);
    }
  });
}

}  // namespace

void fill_elements(const LoopPlan& plan, uint64_t bits) {
  visit_width(element_size(plan.operands[0].dtype), [&]<typename T>(T) {
    skipping_repeats(plan,
                     [&](const LoopPlan& distinct) { fill_with(distinct, static_cast<T>(bits)); });
  });
}

void zero_triangles(const TrianglePlan& plan) {
  visit_width(element_size(plan.loop.operands[0].dtype), [&]<typename T>(T) {
    skipping_repeats(plan.loop,
                     [&](const LoopPlan& distinct) { zero_rows<T>(distinct, plan.kept_distance); });
  });
}

}  // namespace tsh::kernels::cpu
