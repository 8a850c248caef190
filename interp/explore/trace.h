#pragma once

#include <map>
#include <string>
#include <vector>

#include "interp/explore/copies.h"
#include "interp/explore/name_index.h"
#include "interp/explore/reports.h"
#include "runtime/core/write_log.h"

namespace tsh::interp {

// Watches one top-level statement, and then tells what it made, viewed, copied and changed.
//
// It holds no tensors, so tracing changes no tensor's lifetime. Its memory grows with the names
// written to and the statement's sites, not with the number of writes.
class Trace {
 public:
  explicit Trace(NameIndex& names);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  void observe(const HiddenCopy& copy) { copies_.add(copy); }
  // `value` is an expression statement's, or absent.
  std::string finish(SourceRange statement, const Value& value, Terminal terminal);

 private:
  struct Overwritten {
    std::string name;
    Answer answer;
  };

  struct SiteWrites {
    Site site;
    std::string_view operation;
    uint64_t storage_id;
    std::string route;
    int64_t count = 0;
    std::map<NameIndex::Place, Overwritten> overwritten;
    bool set_elements = false;
  };

  void observe(const WriteRecord& write);
  static std::string describe(const SiteWrites& writes, const std::set<NameIndex::Place>& lost);

  NameIndex& names_;  // As they were before the statement, until it is finished.
  uint64_t last_call_before_;
  std::vector<SiteWrites> writes_;
  CopyLedger copies_;
  int64_t unlisted_writes_ = 0;
};

}  // namespace tsh::interp
