#pragma once

// The kernels before and after a sort, which is the driver's.

#include <cstdint>

#include "kernels/common/index_steps.h"
#include "kernels/common/sort_key.h"
#include "kernels/cuda/device/thread.h"
#include "kernels/cuda/device/walk.h"

namespace tsh::kernels::cuda {

struct SortKeys {
  static constexpr int kLanes = 1;

  Operands operands;
  PackWalk walk;
  uint64_t flipped_bits;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const uint64_t key = visit_dtype(operands[1].dtype, [&]<typename T>(T) {
        return sort_key(packs.element<T>(operands, 1));
      });
      packs.element<uint64_t>(operands, 0) = key ^ flipped_bits;
    });
  }
};

// Writes a Grouping, given the entries in sorted order and the group of each. The loop is over
// those.
struct RecordGroups {
  static constexpr int kLanes = 1;
  enum Role : uint8_t { kEntries, kGroups, kGroupOfEntry, kFirstOfGroup };

  Operands operands;
  PackWalk walk;

  TSH_HOST_DEVICE void run(const Thread& thread) const {
    walk.for_each<kLanes>(thread, operands, [&](const Packs& packs) {
      const int64_t entry = packs.element<int64_t>(operands, kEntries);
      const int64_t* group = &packs.element<int64_t>(operands, kGroups);
      (&packs.element<int64_t>(operands, kGroupOfEntry))[entry] = *group;
      if (packs.offsets[kGroups] == 0 || group[-1] != *group)
        (&packs.element<int64_t>(operands, kFirstOfGroup))[*group] = entry;
    });
  }
};

// Launched with a single thread.
struct MergeGroups {
  enum Role : uint8_t { kKeys, kGroupOfEntry, kFirstOfGroup, kGroupCount };

  Operands operands;
  size_t count;
  int64_t split;

  TSH_HOST_DEVICE void run(const Thread& /*thread*/) const {
    const auto numbers = [&](Role role) { return reinterpret_cast<int64_t*>(operands[role].data); };
    *numbers(kGroupCount) =
        merge_groups({numbers(kKeys), count}, split,
                     {{numbers(kGroupOfEntry), count}, {numbers(kFirstOfGroup), count}});
  }
};

}  // namespace tsh::kernels::cuda
