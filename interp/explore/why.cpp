#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "interp/explore/reports.h"
#include "runtime/core/write_log.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr size_t kOldestShown = 4;
constexpr size_t kNewestShown = 12;
// Marks the steps of an operand that was copied in, other than the first.
constexpr const char* kBranchMark = "| ";

std::string move_text(const Storage& storage, const WriteLog::Move& move) {
  return fmt::format(
      "moved the buffer of storage {}, from {} to {}, so every alias has a new data pointer",
      storage_label(storage.id()), bytes_text(move.old_nbytes), bytes_text(move.new_nbytes));
}

// The last move of the storage's buffer, if an alias caused it after the tensor was made.
const WriteLog::Move* later_move(const Tensor& tensor) {
  const WriteLog* log = tensor.storage().write_log_if_any();
  if (log == nullptr || log->last_move() == nullptr) return nullptr;
  const uint64_t call = log->last_move()->operation.call;
  for (const Step* step = &tensor.provenance(); step != nullptr; step = step->parent.get()) {
    if (step->facts.operation.call == call) return nullptr;
  }
  return first_own_step(tensor).facts.operation.call < call ? log->last_move() : nullptr;
}

// `d["k"]` as the script wrote it, and `d['k']` as it was found, are one name.
bool same_name(std::string a, std::string b) {
  std::ranges::replace(a, '"', '\'');
  std::ranges::replace(b, '"', '\'');
  return a == b;
}

// "line 3", the code, and what it did.
using StepRow = std::vector<std::string>;

class StepRows {
 public:
  // From the oldest step to `latest`. A branch stops at a step that has a row already.
  void add_chain(const Step& latest, const std::string& indent) {
    std::vector<const Step*> steps;
    for (const Step* step = &latest; step != nullptr && !shown_.contains(key_of(*step));
         step = step->parent.get())
      steps.push_back(step);
    std::ranges::reverse(steps);
    int64_t skipped = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = *steps[i];
      skipped += step.forgotten;
      if (i >= kOldestShown && i + kNewestShown < steps.size()) {
        ++skipped;
        continue;
      }
      if (skipped > 0)
        rows.push_back({"", indent + std::string(kEllipsisMark), counted(skipped, "more step")});
      const bool follows_gap = std::exchange(skipped, 0) > 0;
      // In a loop, only the latest run of a line is followed into its branches.
      const bool runs_again = std::ranges::any_of(
          std::span(steps).subspan(i + 1),
          [&](const Step* later) { return later->facts.site == step.facts.site; });
      add_step(step, indent, follows_gap, !runs_again);
    }
  }

  std::vector<StepRow> rows;

 private:
  // A branch may be a copy of a step, so steps are told apart by their facts.
  using Key = std::tuple<uint64_t, uint64_t, int64_t>;
  static Key key_of(const Step& step) {
    return {step.facts.operation.call, step.facts.storage_id, step.facts.layout.offset};
  }

  void add_step(const Step& step, const std::string& indent, bool follows_gap, bool with_branches) {
    std::string text = describe_step(step);
    if (step.facts.method != nullptr)
      text = fmt::format("{} in {}: {}", step.facts.operation.name, step.facts.method, text);
    shown_.insert(key_of(step));
    if (const Branches* branches = branches_of(step)) {
      for (const HiddenCopy& copy : branches->copies) {
        if (with_branches && source_of(copy) != nullptr) add_chain(*source_of(copy), kBranchMark);
        text += fmt::format("\nPyTorch copies {} on the way, as {}", bytes_text(copy.nbytes()),
                            brief_reason(copy));
      }
      if (with_branches) {
        for (const Ref<Step>& joined : branches->joined) add_chain(*joined, kBranchMark);
        if (branches->unlisted > 0)
          rows.push_back({"", kBranchMark + std::string(kEllipsisMark),
                          counted(static_cast<int64_t>(branches->unlisted), "more input")});
      }
    }
    const Site site = step.facts.site;
    rows.push_back({shown_line(site),
                    indent + (follows_gap ? shown_call(site, step.facts.operation.name, kCodeWidth)
                                          : own_code(step)),
                    text});
  }

  std::set<Key> shown_;
};

}  // namespace

// A step in a chain such as `x.t().reshape(12)` is shown as its own part alone. Other code that is
// too long loses its input, which the row above shows, before it loses the operation.
std::string own_code(const Step& step) {
  const Site site = step.facts.site;
  const Site input = step.parent ? step.parent->facts.site : Site{};
  const bool holds_input = step.parent && site.contains(input) && site != input;
  if (holds_input && input.begin == site.begin) {
    const Site rest = {input.end, site.end};
    if (text_of(rest).starts_with('.') || text_of(rest).starts_with('['))
      return shown_call(rest, step.facts.operation.name, kCodeWidth);
  }
  if (!holds_input || display_width(text_of(site)) <= kCodeWidth)
    return shown_call(site, step.facts.operation.name, kCodeWidth);
  return truncate_to_width(shown_code({site.begin, input.begin}, kCodeWidth).append(kEllipsisMark) +
                               shown_code({input.end, site.end}, kCodeWidth),
                           kCodeWidth);
}

std::string origin_in_brief(const Named& subject, const StepOwners& owners) {
  const Tensor& tensor = subject.tensor;
  const std::string name = shown_name(subject.name);
  const Step& latest = tensor.provenance();
  std::string source;
  bool copied = false;
  bool computed = false;
  bool joined = false;
  const Step* origin = nullptr;
  for (const Step* step = &latest; step != nullptr; step = step->parent.get()) {
    source = owners.name_of(*step);
    if (!source.empty() && !same_name(source, name)) {
      if (step == &latest)
        return fmt::format("{} is {} itself, in storage {}", name, source,
                           storage_label(tensor.storage().id()));
      origin = step;
      break;
    }
    source.clear();
    copied |= is_copy(step->facts.kind);
    joined |= step->facts.kind == StepKind::kJoin;
    computed |= step->facts.kind == StepKind::kComputed;
  }
  const std::string storage = "storage " + storage_label(tensor.storage().id());
  if (origin != nullptr) {
    if (!computed && !copied && origin->facts.is_array != latest.facts.is_array) {
      return fmt::format("{} is the memory of the {} {}, in {}", name,
                         origin->facts.is_array ? "array" : "tensor", source, storage);
    }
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
  if (kind == StepKind::kTakenOver)
    return fmt::format("{} was computed by backward, in {}", name, storage);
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
  // The rows come first, so that storages are numbered in the order in which they were made.
  StepRows steps;
  steps.add_chain(tensor.provenance(), "");
  Report rows(scope.terminal);
  for (StepRow& row : steps.rows) rows.row(std::move(row));
  if (const WriteLog::Move* move = later_move(tensor)) {
    rows.row({shown_line(move->site), shown_code(move->site, kCodeWidth),
              move_text(tensor.storage(), *move)});
  }
  if (!tensor.fits_storage()) rows.line("  it now " + out_of_bounds_note(tensor));

  Report report(scope.terminal);
  std::set<const Step*> chain;
  for (const Step* step = &tensor.provenance(); step != nullptr; step = step->parent.get())
    chain.insert(step);
  const NameSearch on_the_way = {[&](const Tensor& other) {
    const Step* own = &other.provenance();
    while (own != nullptr && !chain.contains(own)) own = earlier_own_step(*own);
    return own != nullptr;
  }};
  report.heading(origin_in_brief(subject, StepOwners(on_the_way.in_scope(scope.interpreter))));
  return report.text() + rows.text();
}

}  // namespace tsh::interp
