#include <fmt/ranges.h>

#include <algorithm>

#include "interp/explore/reports.h"
#include "runtime/core/overwrites.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxRoutes = 4;

// The writes from one site that went through one name.
struct Route {
  std::string name;
  int64_t count = 0;
  Answer overwritten = Answer::kNo;
};

// Names are looked up now, so one that the line does not mention may have been bound since.
std::string route_name(const StepOwners& owners, const Step& destination, Site site) {
  std::string name = owners.route_of(destination, site);
  const bool is_name = !name.starts_with("a tensor ") && !name.starts_with("an alias ") &&
                       !name.starts_with("the storage ");
  // A gradient is written to by backward, whose line never names it.
  if (!is_name || name.ends_with(".grad")) return name;
  // A write to a sparse tensor goes through its values.
  if (mentions(site, name.substr(0, name.rfind("._values()")))) return name;
  return "what is now " + name;
}

std::vector<Route> routes_of(const WriteLog::Entry& entry, const StepOwners& owners,
                             const Tensor& tensor) {
  std::vector<Route> routes;
  for (const WriteRecord& record : entry.records) {
    std::string name = route_name(owners, *record.destination, entry.site);
    if (routes.size() >= kMaxRoutes && std::ranges::count(routes, name, &Route::name) == 0)
      name = "other names";
    auto route = std::ranges::find(routes, name, &Route::name);
    if (route == routes.end()) route = routes.insert(route, {name});
    ++route->count;
    const Answer answer = overwrites(record, tensor.footprint());
    if (route->overwritten != Answer::kYes && answer != Answer::kNo) route->overwritten = answer;
  }
  return routes;
}

std::string entry_text(const WriteLog::Entry& entry, const StepOwners& owners,
                       const Named& subject) {
  const std::string name = shown_name(subject.name);
  std::vector<std::string> lines;
  bool overwritten = false;
  for (const Route& route : routes_of(entry, owners, subject.tensor)) {
    overwritten |= route.overwritten == Answer::kYes;
    const std::string verdict =
        route.overwritten == Answer::kYes ? "touched " + name
        : route.overwritten == Answer::kNo
            ? "did not touch " + name
            : fmt::format("may have touched {}: which elements it set was too much to record",
                          name);
    lines.push_back(fmt::format("{} through {}{}; {}", entry.operation.name, route.name,
                                route.count > 1 ? fmt::format(", {} times", route.count) : "",
                                verdict));
  }
  if (const int64_t earlier = entry.count - std::ssize(entry.records); earlier > 0) {
    lines.push_back(fmt::format(
        "and {} earlier{}", counted(earlier, "run"),
        overwritten ? "" : fmt::format(", no longer recorded, which may have touched {}", name)));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

std::string report_writes(const Named& subject, const Scope& scope) {
  const Tensor& tensor = subject.tensor;
  const std::string name = shown_name(subject.name);
  const std::string storage =
      fmt::format("storage {}, which holds {}", storage_label(tensor.storage().id()), name);
  const WriteLog* log = tensor.storage().write_log_if_any();
  Report report(scope.terminal);
  if (log == nullptr || log->total() == 0) {
    report.heading(fmt::format("no writes to {}, since it was made", storage));
    return report.text();
  }
  report.heading(
      fmt::format("{} to {}; the latest is last", counted(log->total(), "write"), storage));
  int64_t earlier = log->total();
  for (const WriteLog::Entry& entry : log->entries()) earlier -= entry.count;
  if (earlier > 0)
    report.row({"", std::string(kEllipsisMark),
                counted(earlier, "earlier write") + ", no longer recorded"});

  const NameSearch search = {[&](const Tensor& other) { return other.shares_storage(tensor); }};
  const StepOwners owners(search.in_scope(scope.interpreter));
  for (const WriteLog::Entry& entry : log->entries()) {
    report.row({shown_line(entry.site), shown_code(entry.site, kCodeWidth),
                entry_text(entry, owners, subject)});
  }
  return report.text();
}

}  // namespace tsh::interp
