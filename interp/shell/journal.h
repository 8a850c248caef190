#pragma once

#include <optional>
#include <string>
#include <vector>

#include "interp/syntax/source.h"

namespace tsh::interp {

// The statements that succeeded, for :save.
class Journal {
 public:
  // `sets_last_value`: the statement's value went to `_`.
  void record(SourceRange statement, bool sets_last_value);
  void record_failure(SourceRange statement);

  size_t size() const { return entries_.size(); }
  // A script has no `_` of its own, so this assigns it wherever a later statement may read it.
  std::string script() const;
  // The failed statements that may have changed something first, which the script will not do.
  const std::vector<SourceRange>& partly_run() const { return partly_run_; }

 private:
  struct Entry {
    SourceRange statement;
    bool value_is_read = false;
  };

  std::vector<Entry> entries_;
  std::vector<SourceRange> partly_run_;
  std::optional<size_t> last_value_;  // The entry whose value is in `_`.
};

}  // namespace tsh::interp
