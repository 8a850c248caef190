#include "interp/explore/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "interp/library/torch/convert.h"
#include "runtime/core/overwrites.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr int kStatementWidth = 40;
constexpr size_t kMaxListedWrites = 200;
constexpr size_t kMaxListedTensors = 12;

std::string step_text(const Step& step) {
  return fmt::format("{}: {}",
                     shown_call(step.facts.site, step.facts.operation.name, kStatementWidth),
                     describe_step(step));
}

// origin_in_brief, and then the statement's most notable step on the way to the tensor.
std::string describe_binding(const Named& named, const StepOwners& owners,
                             uint64_t last_call_before, std::set<uint64_t>& reported_calls) {
  const Step& latest = named.tensor.provenance();
  const Step* notable_step = nullptr;  // The last copy, or else the last change in place.
  for (const Step* step = &latest; step != nullptr && step->facts.operation.call > last_call_before;
       step = step->parent.get()) {
    const StepKind kind = step->facts.kind;
    const bool copies = is_copy(kind);
    if (copies || (keeps_tensor(kind) && notable_step == nullptr)) notable_step = step;
    if (makes_storage(kind)) break;
  }
  if (notable_step != nullptr) reported_calls.insert(notable_step->facts.operation.call);
  const std::string notable = notable_step != nullptr ? "\n" + step_text(*notable_step) : "";
  if (latest.facts.kind == StepKind::kNew && latest.facts.operation.call > last_call_before &&
      owners.name_of(latest) == shown_name(named.name)) {
    return fmt::format("{} is new, in storage {}", shown_name(named.name),
                       storage_label(latest.facts.storage_id));
  }
  return origin_in_brief(named, owners) + notable;
}

}  // namespace

Trace::Trace(NameIndex& names) : names_(names), last_call_before_(context.call_count) {
  names_.update();
  context.on_write = [this](const WriteRecord& write) { observe(write); };
}

Trace::~Trace() { context.on_write = nullptr; }

void Trace::observe(const WriteRecord& write) {
  const uint64_t storage_id = write.destination->facts.storage_id;
  if (!names_.has_names_on(storage_id)) return;  // A storage that this statement made.

  const std::string route = names_.owners().route_of(*write.destination, context.site);
  auto entry = std::ranges::find_if(writes_, [&](const SiteWrites& known) {
    return known.site == context.site && known.storage_id == storage_id && known.route == route;
  });
  if (entry == writes_.end()) {
    if (writes_.size() == kMaxListedWrites) {
      ++unlisted_writes_;
      return;
    }
    entry = writes_.insert(entry, {context.site, context.operation.name, storage_id, route});
  }
  ++entry->count;
  const Coverage& coverage = write.coverage;
  entry->set_elements |= !write.destination->facts.layout.empty() &&
                         !(coverage.kind == Coverage::Kind::kListed && coverage.offsets.empty());
  names_.visit_neighbours(*write.destination, [&](NameIndex::Place place) {
    const auto known = entry->overwritten.find(place);
    if (known != entry->overwritten.end() && known->second.answer == Answer::kYes) return;
    // If the variable is the destination itself, use the layout that it has at this write.
    const NameIndex::Entry& variable = names_.at(place);
    const Step::Facts& facts = owns_step(*write.destination, *variable.step)
                                   ? write.destination->facts
                                   : variable.step->facts;
    const Answer answer = overwrites(write, footprint_of(facts.layout, facts.dtype));
    if (answer != Answer::kNo) entry->overwritten[place] = {shown_name(variable.name), answer};
  });
}

std::string Trace::describe(const SiteWrites& writes, const std::set<NameIndex::Place>& lost) {
  std::vector<std::string> written;
  std::vector<std::string> undecided;
  for (const auto& [place, overwritten] : writes.overwritten) {
    if (lost.contains(place) || overwritten.name == writes.route) continue;
    (overwritten.answer == Answer::kYes ? written : undecided).push_back(overwritten.name);
  }
  std::string text = fmt::format("{} wrote to storage {} through {}", writes.operation,
                                 storage_label(writes.storage_id), writes.route);
  if (writes.count > 1) text += fmt::format(", {} times", writes.count);
  if (!writes.set_elements) text += ", but to no element";
  if (!written.empty()) text += ", and so to " + listed(written, SIZE_MAX);
  if (!undecided.empty()) text += "; perhaps also to " + listed(undecided, SIZE_MAX);
  return text;
}

std::string Trace::finish(SourceRange statement, const Value& value, Terminal terminal) {
  NameIndex::Changes changes = names_.update();
  const StepOwners owners = names_.owners();
  if (const std::optional<Tensor> tensor = explored_tensor(value)) {
    for (Named& part : strided_parts({"the value", *tensor})) {
      if (owners.name_of(part.tensor.provenance()).empty())
        changes.bound.push_back(std::move(part));
    }
  }

  Report report(terminal);
  const auto add = [&](Site site, std::string text) {
    report.row({report.painted(shown_line(site), Style::kMagenta), std::move(text)});
  };
  const auto is_recent = [&](const Operation& operation) {
    return operation.call > last_call_before_;
  };
  for (const Named& named : changes.kept) {
    const Step& latest = named.tensor.provenance();
    if (is_recent(latest.facts.operation) && latest.facts.kind != StepKind::kUnchanged &&
        owners.name_of(latest) == shown_name(named.name))
      add(latest.facts.site, step_text(latest));
  }
  std::set<uint64_t> reported_calls;
  const size_t listed_count = std::min(changes.bound.size(), kMaxListedTensors);
  for (const Named& named : std::span(changes.bound).first(listed_count)) {
    const Step::Facts& latest = named.tensor.provenance().facts;
    add(is_recent(latest.operation) ? latest.site : statement,
        describe_binding(named, owners, last_call_before_, reported_calls));
  }
  if (changes.bound.size() > listed_count)
    add(statement, "and " + counted(std::ssize(changes.bound) - static_cast<int64_t>(listed_count),
                                    "more tensor"));

  for (const SiteCopies& copies : copies_.largest_first()) {
    if (copies.calls == 1 && reported_calls.contains(copies.latest_call)) continue;
    add(copies.site(), fmt::format("{}: copied {}{}: {}",
                                   shown_call(copies.site(), copies.operation(), kStatementWidth),
                                   bytes_text(copies.bytes),
                                   copies.calls > 1 ? " in " + counted(copies.calls, "call") : "",
                                   copies.reason()));
  }

  std::map<uint64_t, std::vector<std::string>> moved_under;  // By storage id.
  for (const std::vector<Named>* names : {&changes.kept, &changes.bound}) {
    for (const Named& named : *names) {
      const WriteLog* log = named.tensor.storage().write_log_if_any();
      if (log != nullptr && log->last_move() != nullptr && is_recent(log->last_move()->operation) &&
          !is_recent(named.tensor.provenance().facts.operation))
        moved_under[named.tensor.storage().id()].push_back(shown_name(named.name));
    }
  }
  for (const auto& [id, names] : moved_under)
    add(statement,
        fmt::format("the buffer of storage {} moved, under {}", storage_label(id), listed(names)));
  for (const SiteWrites& writes : writes_) add(writes.site, describe(writes, changes.lost));
  if (unlisted_writes_ > 0) add(statement, "and " + counted(unlisted_writes_, "more write"));
  return report.text();
}

}  // namespace tsh::interp
