#include "runtime/core/write_log.h"

#include <algorithm>

namespace tsh {

namespace {

// A library method, such as Adam.step, runs under the site of the user's line but may write with
// several operations. Each of those gets an entry of its own.
bool is_for_current_site(const WriteLog::Entry& entry) {
  return entry.site == context.site &&
         (context.callers.method == nullptr || entry.operation.name == context.operation.name);
}

[[gnu::noinline]] void bring_site_last(std::vector<WriteLog::Entry>& entries) {
  const auto found = std::ranges::find_if(entries, is_for_current_site);
  if (found != entries.end()) {
    std::rotate(found, found + 1, entries.end());
    return;
  }
  if (entries.size() == WriteLog::kMaxSites) entries.erase(entries.begin());
  entries.push_back({context.site});
}

[[gnu::noinline]] void add_record(WriteLog::Entry& entry) { entry.records.emplace_back(); }

}  // namespace

WriteRecord& WriteLog::next_record() {
  if (entries_.empty() || !is_for_current_site(entries_.back())) bring_site_last(entries_);
  Entry& entry = entries_.back();
  const auto position = static_cast<size_t>(entry.count);
  if (position < kMaxRecordsPerSite) add_record(entry);
  entry.operation = context.operation;
  ++entry.count;
  WriteRecord& record = entry.records[position % kMaxRecordsPerSite];
  record.number = ++total_;
  record.callers = context.callers;
  return record;
}

void WriteLog::add_move(int64_t old_nbytes, int64_t new_nbytes) {
  std::erase_if(moves_, [&](const Move& move) {
    return move.site == context.site &&
           (move.new_nbytes < move.old_nbytes) == (new_nbytes < old_nbytes);
  });
  if (moves_.size() == kMaxSites) moves_.erase(moves_.begin());
  moves_.push_back({context.site, context.operation, old_nbytes, new_nbytes, total_});
}

}  // namespace tsh
