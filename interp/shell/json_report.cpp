#include "interp/shell/json_report.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tsh::interp {
namespace {

using Record = nlohmann::ordered_json;

Record line_record(Site site) {
  const Location location = locate(site);
  return {{"file", location.source != nullptr ? location.source->name : ""},
          {"line", location.line}};
}

Record related_lines(const Finding& finding) {
  const Record own = line_record(finding.trace.front());
  Record related = Record::array();
  const auto add = [&](Site site, std::string_view role) {
    Record record = line_record(site);
    if (site == Site() || record == own) return;
    record["role"] = role;
    if (std::ranges::count(related, record) == 0) related.push_back(std::move(record));
  };
  for (const Fact& fact : finding.diagnostic.facts) {
    if (fact.place) add(fact.place->site, fact.place->role);
    for (const Place& caller : fact.callers) add(caller.site, caller.role);
  }
  for (const Site call : finding.trace) add(call, "caller");
  return related;
}

Record finding_record(const Finding& finding) {
  Record record = {{"severity", finding.is_error ? "error" : "warning"},
                   {finding.is_error ? "class" : "tag", finding.name}};
  record.update(line_record(finding.trace.front()));
  record["column"] = locate(finding.trace.front()).column;
  record["message"] = finding.diagnostic.message();
  record["help"] = finding.diagnostic.help;
  record["related"] = related_lines(finding);
  return record;
}

}  // namespace

std::string json_report(std::span<const Finding> findings, const CopyLedger& copies,
                        std::span<const LineMemory> memory, std::optional<int> rank) {
  Record report = {
      {"diagnostics", Record::array()}, {"copies", Record::array()}, {"memory", Record::array()}};
  if (rank) report["rank"] = *rank;
  for (const Finding& finding : findings) report["diagnostics"].push_back(finding_record(finding));
  for (const SiteCopies& site : copies.largest_first()) {
    report["copies"]
        .emplace_back(line_record(site.site()))
        .update({{"operation", site.operation()},
                 {"reason", site.reason()},
                 {"count", site.calls},
                 {"bytes", site.bytes}});
  }
  for (const LineMemory& line : memory) {
    report["memory"]
        .emplace_back(line_record(line.site))
        .update({{"storages", line.storages},
                 {"bytes", line.bytes},
                 {"bytes_used", line.bytes_used},
                 {"holders", line.holders},
                 {"help", line.help}});
  }
  return report.dump(2, ' ', /*ensure_ascii=*/true, Record::error_handler_t::replace) + '\n';
}

}  // namespace tsh::interp
