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

// A cat that is given its own result again and again, as in a cache that grows.
struct Regrowth {
  Site site;
  int64_t calls = 0;
  int64_t bytes = 0;
};

// It grows with the code, and not with how long that runs.
class CopyLedger {
 public:
  void add(const HiddenCopy& copy);
  void add_regrowth(const Step& step);
  std::vector<SiteCopies> largest_first() const;
  std::vector<Regrowth> regrowths() const;  // The largest first.

 private:
  using SiteKey = std::pair<uint32_t, uint32_t>;

  std::map<SiteKey, SiteCopies> by_site_;
  std::map<SiteKey, Regrowth> regrowths_;
};

std::string report_copies(const CopyLedger& ledger, Terminal terminal);

}  // namespace tsh::interp
