#pragma once

// The hidden copies so far, by the place in the code that made them.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "interp/explore/explorer.h"
#include "runtime/core/provenance.h"

namespace tsh::interp {

struct SiteCopies {
  Site site() const { return largest.front().step->facts.site; }
  std::string_view operation() const { return largest.front().step->facts.operation.name; }
  std::string reason() const;

  int64_t calls = 0;
  int64_t bytes = 0;
  uint64_t latest_call = 0;
  std::vector<HiddenCopy> largest;  // For each of the first few sources.
};

// It grows with the code, and not with how long that runs.
class CopyLedger {
 public:
  void add(const HiddenCopy& copy);
  std::vector<SiteCopies> largest_first() const;

 private:
  std::map<std::pair<uint32_t, uint32_t>, SiteCopies> by_site_;
};

std::string report_copies(const CopyLedger& ledger, Terminal terminal);

}  // namespace tsh::interp
