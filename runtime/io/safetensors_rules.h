// Why save_file would not take a set of tensors, and what to change.

#pragma once

#include "runtime/base/error.h"
#include "runtime/io/sharing.h"

namespace tsh::io {

struct Violation {
  std::string_view kind;  // "sparse", "shared-memory", "non-contiguous", "meta" and so on.
  const ErrorClass* error_class;
  std::vector<std::string> names;
  std::string message;  // Laid out like an Error's.
};

// The first is the one that the safetensors library would raise. `sharing` is find_sharing's.
std::vector<Violation> violations_by(std::span<const NamedTensor> tensors,
                                     std::span<const SharedStorage> sharing);

// Raises all the violations as one error, or else warns of shared storages.
void check_saveable(std::span<const NamedTensor> tensors);

}  // namespace tsh::io
