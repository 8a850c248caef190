#include "runtime/core/write_log.h"

#include <algorithm>

namespace tsh {

namespace {

[[gnu::noinline]] void bring_site_last(std::vector<WriteLog::Entry>& entries) {
  const auto found = std::ranges::find(entries, context.site, &WriteLog::Entry::site);
  if (found != entries.end()) {
    std::rotate(found, found + 1, entries.end());
    return;
  }
  if (entries.size() == WriteLog::kMaxSites) entries.erase(entries.begin());
  entries.push_back({context.site});
}

}  // namespace

void WriteLog::add(WriteRecord&& record) {
  if (record.coverage.offsets.size() > kMaxListedOffsets) {
    record.coverage = {Coverage::Kind::kUnknown};
  }
  record.number = ++total_;
  if (entries_.empty() || entries_.back().site != context.site) bring_site_last(entries_);
  Entry& entry = entries_.back();
  entry.operation = context.operation;
  if (entry.records.size() < kMaxRecordsPerSite) {
    entry.records.push_back(std::move(record));
  } else {
    entry.records[entry.count % kMaxRecordsPerSite] = std::move(record);
  }
  ++entry.count;
}

}  // namespace tsh
