// Tensors that a checkpoint stores more than once, as a tie becomes after half() or save_file.

#pragma once

#include "runtime/io/sharing.h"
#include "runtime/io/stored.h"

namespace tsh::io {

// Entries with equal dtype, sizes and bytes, in at least two storages.
struct Duplicates {
  Group entries;
  size_t original;  // The entry to keep: the first in the largest storage.
  Group copies;     // Those outside its storage.
  int64_t bytes_wasted = 0;
};

struct DuplicateSearch {
  std::vector<Duplicates> found;  // The most wasteful first.
  Group not_compared;             // Comparing them would have inflated too many bytes.
};

// Compares tensors as they lie in the file, so only those with equal strides and without gaps. It
// reads the first block of each tensor whose dtype and layout another has too, and the rest only
// while they agree.
DuplicateSearch find_duplicates(const Catalog& catalog);

}  // namespace tsh::io
