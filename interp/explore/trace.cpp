#include "interp/explore/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "interp/library/torch/convert.h"
#include "runtime/alias/touch.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr int kCodeWidth = 40;
constexpr size_t kMaxListedWrites = 200;
constexpr size_t kMaxListedTensors = 12;

std::string step_text(const Step& step) {
  return fmt::format("{}: {}", shown_code(step.facts.site, kCodeWidth), describe_step(step));
}

// Where the tensor came from, and what the statement's steps did that the brief does not say.
std::string describe_binding(const Named& named, const StepOwners& owners,
                             uint64_t last_call_before) {
  const Step& latest = named.tensor.history();
  const Step* telling = nullptr;  // The last copy, or else the last change in place.
  for (const Step* step = &latest; step != nullptr && step->facts.operation.call > last_call_before;
       step = step->parent.get()) {
    const StepKind kind = step->facts.kind;
    const bool copies = is_copy(kind);
    if (copies || (keeps_tensor(kind) && telling == nullptr)) telling = step;
    if (makes_storage(kind)) break;
  }
  const std::string notable = telling != nullptr ? "\n" + step_text(*telling) : "";
  if (latest.facts.kind == StepKind::kNew && latest.facts.operation.call > last_call_before &&
      owners.name_of(latest) == shown_name(named.name)) {
    return fmt::format("{} is new, in storage {}", shown_name(named.name),
                       storage_label(latest.facts.storage_id));
  }
  return origin_in_brief(named, owners) + notable;
}

}  // namespace

Trace::Trace(const Interpreter& interpreter)
    : Trace(interpreter, NameSearch().in_scope(interpreter)) {}

Trace::Trace(const Interpreter& interpreter, const std::vector<Named>& before)
    : interpreter_(interpreter), last_call_before_(current_operation.call), owners_(before) {
  for (const auto& [name, tensor] : before) {
    variables_[tensor.storage().id()].push_back({name, tensor.impl().history});
  }
  write_observer = [this](const WriteRecord& write) { observe(write); };
}

Trace::~Trace() { write_observer = nullptr; }

void Trace::observe(const WriteRecord& write) {
  const uint64_t storage_id = write.destination->facts.storage_id;
  const auto on_storage = variables_.find(storage_id);
  if (on_storage == variables_.end()) return;  // A storage that this statement made.
  const std::vector<Variable>& variables = on_storage->second;

  const std::string route = owners_.route_of(*write.destination, current_site);
  auto entry = std::ranges::find_if(writes_, [&](const SiteWrites& known) {
    return known.site == current_site && known.storage_id == storage_id && known.route == route;
  });
  if (entry == writes_.end()) {
    if (writes_.size() == kMaxListedWrites) {
      ++unlisted_writes_;
      return;
    }
    entry = writes_.insert(entry, {current_site, current_operation.name, storage_id, route, 0,
                                   std::vector(variables.size(), Answer::kNo)});
  }
  ++entry->count;
  const Coverage& coverage = write.coverage;
  entry->set_elements |= !write.destination->facts.layout.empty() &&
                         !(coverage.kind == Coverage::Kind::kListed && coverage.offsets.empty());
  for (size_t i = 0; i < variables.size(); ++i) {
    if (entry->touched[i] == Answer::kYes) continue;
    // A variable that has since changed its layout in place is known by the step that is written
    // to.
    const Step& known = *variables[i].step;
    const Step::Facts& facts =
        owns_step(*write.destination, known) ? write.destination->facts : known.facts;
    const Answer answer = touches(write, footprint_of(facts.layout, facts.dtype));
    if (answer != Answer::kNo) entry->touched[i] = answer;
  }
}

std::string Trace::describe(const SiteWrites& writes,
                            const std::unordered_map<std::string, const Step*>& after) const {
  std::vector<std::string> written;
  std::vector<std::string> undecided;
  const std::vector<Variable>& variables = variables_.at(writes.storage_id);
  for (size_t i = 0; i < variables.size(); ++i) {
    const auto now = after.find(variables[i].name);
    const std::string name = shown_name(variables[i].name);
    if (now == after.end() || !owns_step(*now->second, *variables[i].step) || name == writes.route)
      continue;
    if (writes.touched[i] != Answer::kNo)
      (writes.touched[i] == Answer::kYes ? written : undecided).push_back(name);
  }
  std::string text = fmt::format("{} wrote to storage {} through {}", writes.operation,
                                 storage_label(writes.storage_id), writes.route);
  if (writes.count > 1) text += fmt::format(", {} times", writes.count);
  if (!writes.set_elements) text += ", but to no element";
  if (!written.empty()) text += ", and so to " + listed(written, SIZE_MAX);
  if (!undecided.empty()) text += "; perhaps also to " + listed(undecided, SIZE_MAX);
  return text;
}

std::string Trace::finish(SourceRange statement, const Value& value, Terminal terminal) const {
  std::vector<Named> now = NameSearch().in_scope(interpreter_);

  std::unordered_map<std::string, const Step*> before;
  for (const auto& [id, variables] : variables_) {
    for (const auto& [name, step] : variables) before.emplace(name, step.get());
  }
  // Older names first, so that a new name for an old tensor is told in terms of the old.
  const auto is_old = [&](const Named& named) {
    const auto found = before.find(named.name);
    return found != before.end() && owns_step(named.tensor.history(), *found->second);
  };
  std::vector<Named> fresh;
  std::ranges::remove_copy_if(now, std::back_inserter(fresh), is_old);
  std::erase_if(now, std::not_fn(is_old));
  now.insert(now.end(), fresh.begin(), fresh.end());
  const StepOwners owners(now);
  if (is_tensor(value)) {
    for (Named& part : dense_parts({"the value", as_tensor(value)})) {
      if (owners.name_of(part.tensor.history()).empty()) now.push_back(std::move(part));
    }
  }

  Report report(terminal);
  const auto add = [&](Site site, std::string text) {
    report.row({report.painted(shown_line(site), Style::kMagenta), std::move(text)});
  };
  std::unordered_map<std::string, const Step*> after;
  std::map<uint64_t, std::vector<std::string>> moved_under;  // By storage id.
  size_t bindings = 0;
  for (const Named& named : now) {
    const Step& latest = named.tensor.history();
    after.emplace(named.name, &latest);
    const bool stepped = latest.facts.operation.call > last_call_before_;
    const WriteLog* log = named.tensor.storage().write_log_if_any();
    if (log != nullptr && log->last_move && log->last_move->operation.call > last_call_before_ &&
        !stepped) {
      moved_under[latest.facts.storage_id].push_back(shown_name(named.name));
    }
    if (is_old(named)) {
      if (stepped && latest.facts.kind != StepKind::kUnchanged &&
          owners.name_of(latest) == shown_name(named.name))
        add(latest.facts.site, step_text(latest));
    } else if (++bindings <= kMaxListedTensors) {
      add(stepped ? latest.facts.site : statement,
          describe_binding(named, owners, last_call_before_));
    }
  }
  if (bindings > kMaxListedTensors)
    add(statement, fmt::format("and {} more tensors", bindings - kMaxListedTensors));
  for (const auto& [id, names] : moved_under)
    add(statement,
        fmt::format("the buffer of storage {} moved, under {}", storage_label(id), listed(names)));
  for (const SiteWrites& writes : writes_) add(writes.site, describe(writes, after));
  if (unlisted_writes_ > 0) add(statement, "and " + counted(unlisted_writes_, "more write"));
  return report.text();
}

}  // namespace tsh::interp
