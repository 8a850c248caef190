#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "interp/explore/reports.h"
#include "runtime/alias/write_log.h"

namespace tsh::interp {

// Watches one top-level statement, and then tells what it made, viewed, copied and changed.
//
// It holds provenance steps and no tensors, so tracing changes no tensor's lifetime. Its memory
// grows with the names and the statement's sites, not with the number of writes.
class Trace {
 public:
  explicit Trace(const Interpreter& interpreter);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // `value` is an expression statement's, or absent.
  std::string finish(SourceRange statement, const Value& value, Terminal terminal) const;

 private:
  struct Variable {
    std::string name;
    Ref<Step> step;
  };

  struct SiteWrites {
    Site site;
    std::string_view operation;
    uint64_t storage_id;
    std::string route;
    int64_t count = 0;
    std::vector<Answer> touched;  // For each of the storage's variables.
    bool set_elements = false;
  };

  Trace(const Interpreter& interpreter, const std::vector<Named>& before);
  void observe(const WriteRecord& write);
  std::string describe(const SiteWrites& writes,
                       const std::unordered_map<std::string, const Step*>& after) const;

  const Interpreter& interpreter_;
  uint64_t last_call_before_;
  StepOwners owners_;
  std::unordered_map<uint64_t, std::vector<Variable>> variables_;  // By storage id.
  std::vector<SiteWrites> writes_;
  int64_t unlisted_writes_ = 0;
};

}  // namespace tsh::interp
