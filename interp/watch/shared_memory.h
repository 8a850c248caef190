#pragma once

// Memory that PyTorch does not have to itself: that of an array or a buffer, which any number of
// storages may cover. PyTorch takes those for unrelated, and so does the replay. The reports must
// not, so the variables that they get are put on one *joint* storage wherever storages overlap.
//
// Addresses arrive only with the variables. So they cost an operation nothing, and none is stale.

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "interp/shell/session.h"
#include "interp/watch/shadows.h"

namespace tsh::interp::watch {

class SharedMemory {
 public:
  explicit SharedMemory(Shadows& shadows) : shadows_(shadows) {}

  // Each row has a live storage's number, address and size, and whether it is exposed: whether code
  // outside PyTorch may have that address. They replace the earlier rows.
  void load(const Record& rows);
  // `shadow`, or if its storage overlaps another, a twin on their joint storage.
  Tensor joined(const Tensor& shadow, uint64_t storage);

  // Between these two calls the joint storages count as memory, and their parts do not. The replay
  // must not run meanwhile.
  void hide_parts();
  void restore_parts();

  // Makes `writes` and `overlap` say what is different for such memory.
  void amend_reports(Session& session) const;

 private:
  struct Part {
    Ref<Storage> joint;
    int64_t start;  // In bytes.
  };

  struct Hidden {
    Ref<Storage> storage;
    int64_t nbytes;
    Site site;
  };

  struct Extent {
    uint64_t storage;
    uint64_t begin;
    uint64_t end;
    bool is_exposed;
  };

  void join(std::span<const Extent> extents, const std::map<uint64_t, Ref<Storage>>& earlier);
  void copy_writes(std::span<const Extent> extents, Storage& joint);
  Ref<Step> twin_of(Step& step, const Part& part);
  Tensor twin_of(const Tensor& shadow, const Part& part);

  Shadows& shadows_;
  std::unordered_map<uint64_t, Part> parts_;  // By the storage's number.
  // By the number of the oldest part, so that one keeps its label from question to question.
  std::map<uint64_t, Ref<Storage>> joints_;
  std::set<uint64_t> exposed_numbers_;
  std::set<uint64_t> exposed_ids_;  // Of the variables' storages.
  // By the original, which each entry keeps alive so that its address is not reused.
  std::unordered_map<const Step*, std::pair<Ref<Step>, Ref<Step>>> steps_;
  std::unordered_map<const TensorImpl*, std::pair<Tensor, Tensor>> tensors_;
  std::unordered_map<const TensorImpl*, uint64_t> part_of_twin_;
  std::vector<Hidden> hidden_;
};

}  // namespace tsh::interp::watch
