#include "interp/explore/copies.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "interp/explore/reports.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxCopyRows = 12;
constexpr size_t kMaxCauses = 4;

// A function may be given tensors that were laid out in several places.
std::pair<Copied, Site> cause_of(const HiddenCopy& copy) {
  const Step* source = source_of(copy);
  return {copy.what, source != nullptr ? source->facts.site : Site()};
}

std::string lines_and_bytes(std::span<const SiteCopies> sites) {
  std::set<std::pair<const Source*, int>> lines;
  int64_t bytes = 0;
  for (const SiteCopies& copies : sites) {
    const Location location = locate(copies.site());
    lines.emplace(location.source, location.line);
    bytes = saturating_add(bytes, copies.bytes);
  }
  return fmt::format("{} copied {}", counted(std::ssize(lines), "line"), bytes_text(bytes));
}

}  // namespace

std::string SiteCopies::reason() const {
  std::vector<std::string> reasons;
  for (const HiddenCopy& copy : largest) {
    std::string text = brief_reason(copy);
    if (std::ranges::count(reasons, text) == 0) reasons.push_back(std::move(text));
  }
  return fmt::to_string(fmt::join(reasons, "\n"));
}

void CopyLedger::add(const HiddenCopy& copy) {
  const Step::Facts& facts = copy.step->facts;
  SiteCopies& copies = by_site_[{facts.site.begin, facts.site.end}];
  if (std::exchange(copies.latest_call, facts.operation.call) != facts.operation.call)
    ++copies.calls;
  copies.bytes = saturating_add(copies.bytes, copy.nbytes());
  const auto known = std::ranges::find(copies.largest, cause_of(copy), cause_of);
  if (known == copies.largest.end()) {
    if (copies.largest.size() < kMaxCauses) copies.largest.push_back(copy);
  } else if (copy.nbytes() > known->nbytes()) {
    *known = copy;
  }
}

std::vector<SiteCopies> CopyLedger::largest_first() const {
  std::vector<SiteCopies> sites;
  for (const auto& [site, copies] : by_site_) sites.push_back(copies);
  std::ranges::stable_sort(sites, std::greater(), &SiteCopies::bytes);
  return sites;
}

std::string report_copies(const CopyLedger& ledger, Terminal terminal) {
  const std::vector<SiteCopies> sites = ledger.largest_first();
  Report report(terminal);
  report.heading(sites.empty() ? "no hidden copies" : lines_and_bytes(sites));
  const std::span shown = std::span(sites).first(std::min(sites.size(), kMaxCopyRows));
  for (const SiteCopies& copies : shown) {
    const HiddenCopy& first = copies.largest.front();
    report.row({size_cell(copies.bytes), counted(copies.calls, "time"), shown_line(copies.site()),
                first.what == Copied::kInput ? own_code(*first.step)
                                             : shown_call(copies.site(), "", kCodeWidth),
                copies.reason()});
  }
  if (const std::span rest = std::span(sites).subspan(shown.size()); !rest.empty())
    report.line("  and in smaller copies, " + lines_and_bytes(rest));
  return report.text();
}

}  // namespace tsh::interp
