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

// These are no hidden copies, as the code asks for each. But their total grows with the square of
// the length, which it does not show.
void add_regrowths(Report& report, std::span<const Regrowth> regrowths) {
  if (regrowths.empty()) return;
  report.heading("cat copies its own result again each time that it adds to it");
  for (const auto& [site, calls, bytes] : regrowths.first(std::min(regrowths.size(), kMaxCopyRows)))
    report.row({size_cell(bytes), counted(calls, "time"), shown_line(site),
                shown_call(site, "cat", kCodeWidth)});
  report.help(
      "allocate the full length once and assign to slices of it, or collect a list and cat once");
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

void CopyLedger::add_regrowth(const Step& step) {
  const Site site = step.facts.site;
  Regrowth& regrowth = regrowths_[{site.begin, site.end}];
  regrowth = {site, regrowth.calls + 1, saturating_add(regrowth.bytes, step.facts.storage_nbytes)};
}

std::vector<Regrowth> CopyLedger::regrowths() const {
  std::vector<Regrowth> all;
  for (const auto& [site, regrowth] : regrowths_) all.push_back(regrowth);
  std::ranges::stable_sort(all, std::greater(), &Regrowth::bytes);
  return all;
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
  add_regrowths(report, ledger.regrowths());
  return report.text();
}

}  // namespace tsh::interp
