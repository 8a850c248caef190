#include "runtime/alias/write_log.h"

#include <algorithm>

namespace tsh {

void WriteLog::add(WriteRecord record) {
  if (record.coverage.offsets.size() > kMaxListedOffsets) {
    record.coverage = {Coverage::Kind::kUnknown};
  }
  record.number = ++total_;
  const auto found = std::ranges::find(entries_, current_site, &Entry::site);
  if (found == entries_.end()) {
    if (entries_.size() == kMaxSites) entries_.erase(entries_.begin());
    entries_.push_back({current_site});
  } else if (&*found != &entries_.back()) {
    std::rotate(found, found + 1, entries_.end());
  }
  Entry& entry = entries_.back();
  entry.operation = current_operation;
  if (entry.records.size() < kMaxRecordsPerSite) {
    entry.records.push_back(std::move(record));
  } else {
    entry.records[entry.count % kMaxRecordsPerSite] = std::move(record);
  }
  ++entry.count;
}

}  // namespace tsh
