#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "interp/explore/reports.h"
#include "runtime/core/write_log.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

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

// The last move of the storage's buffer, if an alias caused it after the tensor was made.
const WriteLog::Move* later_move(const Tensor& tensor, std::span<const Step* const> steps) {
  const WriteLog* log = tensor.storage().write_log_if_any();
  if (log == nullptr || !log->last_move) return nullptr;
  const uint64_t call = log->last_move->operation.call;
  const bool is_own = std::ranges::any_of(
      steps, [&](const Step* step) { return step->facts.operation.call == call; });
  return !is_own && first_own_step(tensor).facts.operation.call < call ? &*log->last_move : nullptr;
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
  const Step& latest = tensor.provenance();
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
    copied |= is_copy(step->facts.kind);
    joined |= step->facts.kind == StepKind::kJoin;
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
  const bool is_copy = tsh::is_copy(kind);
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
  for (const Step* step = &tensor.provenance(); step != nullptr; step = step->parent.get())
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

}  // namespace tsh::interp
