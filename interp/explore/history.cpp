#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "interp/explore/reports.h"
#include "runtime/alias/touch.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr int kCodeWidth = 26;
constexpr size_t kMaxRoutes = 4;
constexpr size_t kOldestShown = 4;
constexpr size_t kNewestShown = 12;

// A step in a chain such as `x.t().reshape(12)` is shown as its own part alone. Other code that is
// too long loses its input, which the row above shows, before it loses the operation.
std::string own_code(const Step& step) {
  const Site site = step.facts.site;
  const Site input = step.parent ? step.parent->facts.site : Site{};
  const bool holds_input = step.parent && site.contains(input) && site != input;
  if (holds_input && input.begin == site.begin) {
    const Site rest = {input.end, site.end};
    if (text_of(rest).starts_with('.') || text_of(rest).starts_with('['))
      return shown_code(rest, kCodeWidth);
  }
  const std::string_view code = text_of(site);
  if (display_width(code) <= kCodeWidth) return shown_code(site, kCodeWidth);
  if (holds_input) {
    return truncate_to_width(
        shown_code({site.begin, input.begin}, kCodeWidth).append(kEllipsisMark) +
            shown_code({input.end, site.end}, kCodeWidth),
        kCodeWidth);
  }
  const std::string call = fmt::format(".{}(", step.facts.operation.name);
  const size_t method = code.rfind(call);
  if (method == std::string_view::npos || method + call.size() < kCodeWidth)
    return shown_code(site, kCodeWidth);
  return std::string(kEllipsisMark) +
         shown_code({site.begin + static_cast<uint32_t>(method), site.end}, kCodeWidth - 1);
}

std::string move_text(const Storage& storage, const WriteLog::Move& move) {
  return fmt::format(
      "moved the buffer of storage {}, from {} to {}, so every alias has a new data pointer",
      storage_label(storage.id()), bytes_text(move.old_nbytes), bytes_text(move.new_nbytes));
}

// The step that made the tensor, or that last pointed it at a storage.
const Step& first_own_step(const Tensor& tensor) {
  const Step* step = &tensor.history();
  while (step->parent && owns_step(*step, *step->parent)) step = step->parent.get();
  return *step;
}

// A move by another alias, since the tensor came onto its storage.
const WriteLog::Move* later_move(const Tensor& tensor, std::span<const Step* const> steps) {
  const WriteLog* log = tensor.storage().write_log_if_any();
  if (log == nullptr || !log->last_move) return nullptr;
  const uint64_t call = log->last_move->operation.call;
  const bool is_own = std::ranges::any_of(
      steps, [&](const Step* step) { return step->facts.operation.call == call; });
  return !is_own && first_own_step(tensor).facts.operation.call < call ? &*log->last_move : nullptr;
}

// The runs of one site that went through one name.
struct Route {
  std::string name;
  int64_t count = 0;
  Answer touched = Answer::kNo;
};

// Names are looked up now, so one that the line does not mention may be a later one.
std::string route_name(const StepOwners& owners, const Step& destination, Site site) {
  std::string name = owners.route_of(destination, site);
  const bool is_name = !name.starts_with("a tensor ") && !name.starts_with("an alias ") &&
                       !name.starts_with("the storage ");
  // A gradient is written to by backward, whose line never names it.
  if (!is_name || name.ends_with(".grad") || mentions(site, name)) return name;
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
    const Answer answer = touches(record, tensor.footprint());
    if (route->touched != Answer::kYes && answer != Answer::kNo) route->touched = answer;
  }
  return routes;
}

std::string entry_text(const WriteLog::Entry& entry, const StepOwners& owners,
                       const Named& subject) {
  const std::string name = shown_name(subject.name);
  std::vector<std::string> lines;
  bool touched = false;
  for (const Route& route : routes_of(entry, owners, subject.tensor)) {
    touched |= route.touched == Answer::kYes;
    const std::string verdict =
        route.touched == Answer::kYes ? "touched " + name
        : route.touched == Answer::kNo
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
        touched ? "" : fmt::format(", no longer recorded, which may have touched {}", name)));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

// A step has one parent, though a join has several inputs.
bool joins(const Step& step) {
  const std::string_view operation = step.facts.operation.name;
  return operation == "cat" || operation.starts_with("concat") || operation.ends_with("stack");
}

// `d["k"]` as the script wrote it, and `d['k']` as it was found, are one name.
bool same_name(std::string a, std::string b) {
  std::ranges::replace(a, '"', '\'');
  std::ranges::replace(b, '"', '\'');
  return a == b;
}

}  // namespace

std::string origin_in_brief(const Named& subject, const StepOwners& owners) {
  const Tensor& tensor = subject.tensor;
  const std::string name = shown_name(subject.name);
  const Step& latest = tensor.history();
  std::string source;
  bool copied = false;
  bool computed = false;
  bool joined = false;
  for (const Step* step = &latest; step != nullptr; step = step->parent.get()) {
    source = owners.name_of(*step);
    if (!source.empty() && !same_name(source, name)) {
      if (step == &latest)
        return fmt::format("{} is {} itself, in storage {}", name, source,
                           storage_label(tensor.storage().id()));
      break;
    }
    source.clear();
    copied |= step->facts.kind == StepKind::kCopy || step->facts.kind == StepKind::kForcedCopy;
    joined |= joins(*step);
    computed |= step->facts.kind == StepKind::kComputed;
  }
  const std::string storage = "storage " + storage_label(tensor.storage().id());
  if (!source.empty()) {
    const std::string_view how = computed        ? "computed from"
                                 : copied        ? "a copy of"
                                 : tensor.base() ? "a view of"
                                                 : "an alias of";
    return fmt::format("{} is {} {}{}, in {}", name, how, source,
                       joined && !computed ? " and what was joined to it" : "", storage);
  }
  if (tensor.base())
    return fmt::format("{} is a view of a tensor that has no name, in {}", name, storage);
  const StepKind kind = first_own_step(tensor).facts.kind;
  const bool is_copy = kind == StepKind::kCopy || kind == StepKind::kForcedCopy;
  return fmt::format("{} is {}, in {}", name,
                     is_copy                       ? "a copy"
                     : kind == StepKind::kComputed ? "newly computed"
                     : kind == StepKind::kNew      ? "an original"
                                                   : "an alias",
                     storage);
}

std::string report_why(const Named& subject, const Scope& scope) {
  const Tensor& tensor = subject.tensor;
  std::vector<const Step*> steps;
  for (const Step* step = &tensor.history(); step != nullptr; step = step->parent.get())
    steps.push_back(step);
  std::ranges::reverse(steps);

  // The rows come first, so that storages are numbered in the order in which they were made.
  Report rows(scope.terminal);
  int64_t skipped = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = *steps[i];
    skipped += step.forgotten;
    if (i >= kOldestShown && i + kNewestShown < steps.size()) {
      ++skipped;
      continue;
    }
    if (skipped > 0) rows.row({"", std::string(kEllipsisMark), counted(skipped, "more step")});
    const Site site = step.facts.site;
    const bool follows_gap = std::exchange(skipped, 0) > 0;
    rows.row({shown_line(site), follows_gap ? shown_code(site, kCodeWidth) : own_code(step),
              describe_step(step)});
  }
  if (const WriteLog::Move* move = later_move(tensor, steps)) {
    rows.row({shown_line(move->site), shown_code(move->site, kCodeWidth),
              move_text(tensor.storage(), *move)});
  }
  if (!tensor.fits_storage()) rows.line("  it now " + out_of_bounds_note(tensor));

  Report report(scope.terminal);
  report.heading(origin_in_brief(subject, StepOwners(NameSearch().in_scope(scope.interpreter))));
  return report.text() + rows.text();
}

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
