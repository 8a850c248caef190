#include <fmt/ranges.h>

#include <algorithm>

#include "interp/explore/reports.h"
#include "runtime/core/overwrites.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxRoutes = 4;

// The writes from one site that went through one name.
struct RouteWrites {
  std::string name;
  int64_t count = 0;
  Answer overwritten = Answer::kNo;
};

// Names are looked up when the report is made, so one that the writing code does not mention may
// have been bound since the write.
bool may_be_later_name(const Route& route, const WriteRecord& record, Site site) {
  if (route.kind != Route::Kind::kDirect) return false;
  // A line that calls backward or a method of the library never names what that writes to.
  const bool is_gradient = route.name.ends_with(".grad") && route.conversion.empty();
  if (is_gradient || record.callers.method != nullptr) return false;
  // A write to a sparse tensor goes through its values.
  return !mentions(site, route.name.substr(0, route.name.rfind("._values()")));
}

std::string route_name(const StepOwners& owners, const WriteRecord& record, Site site) {
  const Route route = owners.find_route(*record.destination, site);
  return (may_be_later_name(route, record, site) ? "what is now " : "") + route.text();
}

std::vector<RouteWrites> routes_of(const WriteLog::Entry& entry, const StepOwners& owners,
                                   const Tensor& tensor) {
  std::vector<RouteWrites> routes;
  for (const WriteRecord& record : entry.records) {
    std::string name = route_name(owners, record, entry.site);
    if (routes.size() >= kMaxRoutes && std::ranges::count(routes, name, &RouteWrites::name) == 0)
      name = "other names";
    auto route = std::ranges::find(routes, name, &RouteWrites::name);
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
  const char* method = entry.records.back().callers.method;
  for (const RouteWrites& route : routes_of(entry, owners, subject.tensor)) {
    overwritten |= route.overwritten == Answer::kYes;
    const std::string verdict =
        route.overwritten == Answer::kYes ? "touched " + name
        : route.overwritten == Answer::kNo
            ? "did not touch " + name
            : fmt::format("may have touched {}: which elements it set {}", name,
                          subject.tensor.device() == Device::kMeta
                              ? "depends on values, which meta tensors lack"
                              : "was too much to record");
    lines.push_back(
        fmt::format("{}{}{} through {}{}; {}", entry.operation.name,
                    method != nullptr ? " in " : "", method != nullptr ? method : "", route.name,
                    route.count > 1 ? fmt::format(", {} times", route.count) : "", verdict));
  }
  if (const int64_t earlier = entry.count - std::ssize(entry.records); earlier > 0) {
    lines.push_back(fmt::format(
        "and {} earlier{}", counted(earlier, "run"),
        overwritten ? "" : fmt::format(", no longer recorded, which may have touched {}", name)));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string resizing_text(const WriteLog::Move& move) {
  const std::string before = bytes_text(move.old_nbytes);
  const std::string after = bytes_text(move.new_nbytes);
  if (move.new_nbytes > move.old_nbytes)
    return fmt::format("grew the storage from {} to {}, and left the new bytes uninitialized",
                       before, after);
  if (move.new_nbytes == move.old_nbytes) return "moved the storage's bytes to another buffer";
  return move.new_nbytes == 0 ? fmt::format("freed the storage, and its {} of values", before)
                              : fmt::format("shrank the storage from {} to {}", before, after);
}

}  // namespace

std::string report_writes(const Named& subject, const Scope& scope) {
  const Tensor& tensor = subject.tensor;
  const std::string name = shown_name(subject.name);
  const std::string storage =
      fmt::format("storage {}, which holds {}", storage_label(tensor.storage().id()), name);
  const WriteLog* log = tensor.storage().write_log_if_any();
  Report report(scope.terminal);
  report.heading(
      log == nullptr || log->total() == 0
          ? fmt::format("no writes to {}, since it was made", storage)
          : fmt::format("{} to {}; the latest is last", counted(log->total(), "write"), storage));
  if (log == nullptr) return report.text();
  int64_t earlier = log->total();
  for (const WriteLog::Entry& entry : log->entries()) earlier -= entry.count;
  if (earlier > 0)
    report.row({"", std::string(kEllipsisMark),
                counted(earlier, "earlier write") + ", no longer recorded"});

  const NameSearch search = {[&](const Tensor& other) { return other.shares_storage(tensor); }};
  const StepOwners owners(search.in_scope(scope.interpreter));
  std::span moves = log->moves();
  const auto add_moves_before = [&](int64_t write) {
    for (; !moves.empty() && moves.front().writes_before < write; moves = moves.subspan(1)) {
      const WriteLog::Move& move = moves.front();
      report.row({shown_line(move.site), shown_call(move.site, "resize_", kCodeWidth),
                  resizing_text(move)});
    }
  };
  for (const WriteLog::Entry& entry : log->entries()) {
    add_moves_before(std::ranges::max(entry.records, {}, &WriteRecord::number).number);
    report.row({shown_line(entry.site), shown_call(entry.site, entry.operation.name, kCodeWidth),
                entry_text(entry, owners, subject)});
  }
  add_moves_before(INT64_MAX);
  return report.text();
}

}  // namespace tsh::interp
