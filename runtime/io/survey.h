// What a checkpoint's layouts imply, worked out on meta tensors that stand in for its data.

#pragma once

#include "runtime/core/bytes_used.h"
#include "runtime/io/safetensors_rules.h"
#include "runtime/io/stored.h"

namespace tsh::io {

struct Survey {
  explicit Survey(Catalog listed);

  struct Use {
    Ref<Storage> stand_in;
    Group entries;  // Those that address it, themselves or through a sparse tensor's parts.
    BytesUsed bytes_used;
  };

  // How a group of entries on one storage relates.
  struct Relation {
    std::string_view kind;  // "tied", "overlapping", "disjoint" or "undecided".
    size_t storage;
    Group entries;
  };

  Catalog catalog;
  std::vector<NamedTensor> tensors;  // By entry.
  std::vector<Use> uses;             // By storage.
  std::vector<Relation> relations;
  int64_t bytes_stored = 0;
  BytesUsed bytes_used = {};
  std::vector<Violation> violations;  // Why save_file would refuse the tensors as one dict.
  bool warns = false;                 // save_file would give warning[shared-storage].
};

// Reads headers only. Errors name the file.
Survey survey_file(const std::string& path);

}  // namespace tsh::io
