// What a checkpoint's layouts imply, worked out on meta tensors that stand in for its data.

#pragma once

#include "runtime/core/bytes_used.h"
#include "runtime/io/duplicates.h"
#include "runtime/io/safetensors_rules.h"
#include "runtime/io/stored.h"

namespace tsh::io {

enum class Depth : uint8_t { kHeadersOnly, kDuplicatesToo };

struct Survey {
  Survey(Catalog listed, Depth depth);

  int64_t bytes_unused() const { return bytes_stored - bytes_used.most; }
  int64_t bytes_duplicated() const;
  int64_t bytes_wasted() const { return bytes_unused() + bytes_duplicated(); }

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
  std::optional<DuplicateSearch> duplicates;      // Unless only the headers were read.
  int64_t parameters = 0;                         // Elements, of which tied ones count once.
  std::map<std::string, int64_t> bytes_by_dtype;  // Stored, by the first tensor on each storage.
  int64_t bytes_stored = 0;
  BytesUsed bytes_used = {};
  std::vector<Violation> violations;  // Why save_file would refuse the tensors as one dict.
  bool warns = false;                 // save_file would give warning[shared-storage].
};

// Errors name the file.
Survey survey_checkpoint(const std::string& file_or_folder, Depth depth);

}  // namespace tsh::io
