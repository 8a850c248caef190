// Which of many tensors share a storage, and which of those share a byte.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/core/bytes_used.h"
#include "runtime/core/tensor.h"

namespace tsh::io {

struct NamedTensor {
  std::string name;
  Tensor tensor;
  // The tensor is on meta only because the data that it stands for was left in its file.
  bool stands_in = false;

  bool has_data() const { return stands_in || tensor.device() != Device::kMeta; }
};

// Positions in the list of tensors, in rising order.
using Group = std::vector<size_t>;

struct SharedStorage {
  Group members;                  // At least two.
  std::vector<Group> collisions;  // Each is connected by shared bytes.
  bool undecided = false;         // There may be more collisions: the work budget ran out.
};

// Leaves out sparse tensors, those without data and those whose storage is empty. Takes
// O(n log n) for dense tensors; gapped ones whose ranges cross go to the overlap solver in pairs.
std::vector<SharedStorage> find_sharing(std::span<const NamedTensor> tensors);

// Whether the members are one tensor under several names.
bool is_tied(const Group& group, std::span<const NamedTensor> tensors);

}  // namespace tsh::io
