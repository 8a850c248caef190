#pragma once

#include <cstdint>
#include <vector>

#include "kernels/common/loop_plan.h"
#include "runtime/core/provenance.h"

namespace tsh {

// The part of each matrix that tril_ or triu_ sets to zero.
struct ZeroedTriangle {
  kernels::Triangle kept;
  int64_t diagonal;

  bool contains(int64_t row, int64_t column) const {
    return kept == kernels::Triangle::kLower ? column - row > diagonal : column - row < diagonal;
  }
};

// Which elements of its destination a write set.
struct Coverage {
  enum class Kind : uint8_t { kAll, kTriangle, kListed, kUnknown };

  Kind kind = Kind::kAll;
  ZeroedTriangle triangle{};
  std::vector<int64_t> offsets;  // For kListed: element offsets in the storage, sorted.
};

struct WriteRecord {
  Ref<Step> destination;  // Its layout at the time, and the tensors that it is a view of.
  Coverage coverage;
  int64_t number = 0;  // Among the storage's writes, from 1.
  Callers callers = context.callers;
};

// The recent writes to one storage, by site, so that a loop cannot crowd out the other lines.
class WriteLog {
 public:
  static constexpr size_t kMaxSites = 12;
  static constexpr size_t kMaxRecordsPerSite = 32;
  static constexpr size_t kMaxListedOffsets = 256;

  struct Entry {
    Site site;
    Operation operation;  // The latest call.
    int64_t count = 0;
    std::vector<WriteRecord> records;  // The last kMaxRecordsPerSite of `count`, in no order.
  };

  // A change of the storage's size, which gives it another buffer.
  struct Move {
    Site site;
    Operation operation;
    int64_t old_nbytes;
    int64_t new_nbytes;
    int64_t writes_before;
  };

  // Files it under context.site.
  void add(Step& destination, Coverage&& coverage) {
    WriteRecord& record = next_record();
    if (record.destination.get() != &destination) record.destination = Ref(&destination);
    record.coverage = coverage.offsets.size() <= kMaxListedOffsets
                          ? std::move(coverage)
                          : Coverage{Coverage::Kind::kUnknown};
  }
  void add_move(int64_t old_nbytes, int64_t new_nbytes);

  const std::vector<Entry>& entries() const { return entries_; }  // The latest is last.
  int64_t total() const { return total_; }
  // The latest of each site, and of those the latest last.
  const std::vector<Move>& moves() const { return moves_; }
  const Move* last_move() const { return moves_.empty() ? nullptr : &moves_.back(); }

 private:
  WriteRecord& next_record();  // Numbered, but its destination and coverage may be an older one's.

  std::vector<Entry> entries_;
  std::vector<Move> moves_;
  int64_t total_ = 0;
};

}  // namespace tsh
