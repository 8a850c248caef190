#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "interp/explore/reports.h"
#include "interp/values/protocol.h"
#include "runtime/core/bytes_used.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxRows = 60;
constexpr size_t kMaxStorages = 20;
constexpr size_t kMaxUnshared = 12;
// Relations are worked out against at most this many tensors of a storage.
constexpr size_t kMaxCompared = 500;

using Group = std::vector<Named>;

// A storage's tensors, each once under its first name.
struct Members {
  explicit Members(const Group& group) {
    Group views;
    for (const Named& named : group) {
      const auto [found, is_new] = other_names.try_emplace(&named.tensor.impl());
      if (is_new) {
        (named.tensor.base() ? views : tensors).push_back(named);
      } else {
        found->second.push_back(shown_name(named.name));
      }
    }
    std::ranges::move(views, std::back_inserter(tensors));
  }

  Group tensors;  // Views come last, after what they were taken from.
  std::unordered_map<const TensorImpl*, std::vector<std::string>> other_names;
};

std::string elements_relation(const Tensor& tensor, std::span<const Named> group, bool complete) {
  if (!tensor.fits_storage()) return "ends past the storage, which has shrunk";
  if (tensor.numel() == 0) return "empty";
  std::array<std::vector<std::string>, 3> names;  // By Answer.
  std::vector<std::string> identical;
  for (const Named& named : group) {
    const Tensor& other = named.tensor;
    // A view is already reported as a view of its source, so their overlap is not listed too.
    if (other.is(tensor) || steps_from(other, tensor) || steps_from(tensor, other)) continue;
    if (address_alike(tensor, other)) {
      identical.push_back(shown_name(named.name));
    } else {
      const Answer answer = find_overlap(tensor.footprint(), other.footprint()).answer;
      names[static_cast<size_t>(answer)].push_back(shown_name(named.name));
    }
  }
  const auto& [disjoint, overlapping, undecided] = names;
  const std::string_view qualifier = complete ? "" : " at least";
  std::vector<std::string> parts;
  if (!identical.empty())
    parts.push_back(fmt::format("identical to {}{}", listed(identical, 4), qualifier));
  if (!overlapping.empty())
    parts.push_back(fmt::format("overlaps {}{}", listed(overlapping, 4), qualifier));
  if (!undecided.empty()) parts.push_back("undecided with " + listed(undecided, 4));
  if (parts.empty() && !disjoint.empty() && complete)
    parts.push_back("disjoint from " + (disjoint.size() > 3 ? counted(std::ssize(disjoint), "other")
                                                            : listed(disjoint)));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string relation(const Tensor& tensor, const Members& members) {
  const Group& group = members.tensors;
  const std::span compared = std::span(group).first(std::min(group.size(), kMaxCompared));
  std::vector<std::string> parts;
  if (const auto& names = members.other_names.at(&tensor.impl()); !names.empty())
    parts.push_back("the same tensor as " + listed(names, 4));
  if (const Named* source = nearest_source(compared, tensor)) {
    const bool has_own_counter = tensor.impl().counter != source->tensor.impl().counter;
    parts.push_back(fmt::format("{} of {}{}", tensor.base() ? "view" : "alias",
                                shown_name(source->name),
                                has_own_counter && !is_array(tensor) && !is_array(source->tensor)
                                    ? ", with another version counter"
                                    : ""));
  }
  if (std::string text = elements_relation(tensor, compared, compared.size() == group.size());
      !text.empty())
    parts.push_back(std::move(text));
  return fmt::to_string(fmt::join(parts, "; "));
}

// Whether nothing besides their names refers to the tensors of one storage, as a closure, a set or
// the graph may. Only then would clones free it. It counts references, so call it while there are
// just two lists of these tensors: the one given to report_aliases, and `tensors`.
bool are_only_named(std::span<const Named> tensors, std::span<const RefCounted* const> borrowed,
                    const Interpreter& interpreter) {
  std::unordered_map<const RefCounted*, int64_t> known;
  std::unordered_set<const TensorImpl*> seen;
  for (const Named& named : tensors) {
    const TensorImpl& impl = named.tensor.impl();
    known[&impl] += 3;  // The name's, and those of the two lists.
    if (seen.insert(&impl).second && impl.base) ++known[impl.base.get()];
  }
  for (const RefCounted* tensor : borrowed) ++known[tensor];
  // The REPL's `_` does not count as a holder, as the next echo replaces it.
  if (const Value last = interpreter.find_global(Symbol("_")); last.is(Kind::kTensor))
    ++known[last.counted()];
  return std::ranges::all_of(tensors, [&](const Named& named) {
    return named.tensor.impl().use_count() == known[&named.tensor.impl()];
  });
}

bool is_alone_and_whole(const Group& group) {
  const Tensor& tensor = group.front().tensor;
  return group.size() == 1 && tensor.fits_storage() &&
         count_bytes_used({&tensor, 1}).most == tensor.storage().nbytes();
}

void add_group(Report& report, const Members& members, const IdleBytes& idle) {
  const Group& group = members.tensors;
  report.heading(storage_text(group.front().tensor.storage()));
  const std::span shown = std::span(group).first(std::min(group.size(), kMaxRows));
  const bool mixed = std::ranges::any_of(group, [&](const Named& named) {
    return named.tensor.dtype() != group.front().tensor.dtype();
  });
  int name_width = 0;
  for (const Named& named : shown)
    name_width = std::max(name_width, display_width(shown_name(named.name)));
  for (const Named& named : shown) {
    std::vector<std::string> fields = layout_fields(named.tensor);
    if (mixed) fields.emplace_back(name_of(named.tensor.dtype()));
    std::string text = fmt::to_string(fmt::join(fields, "  "));
    if (const std::string related = relation(named.tensor, members); !related.empty()) {
      const bool fits =
          name_width + display_width(text) + display_width(related) + 6 <= report.width();
      text += (fits ? "  " : "\n") + related;
    }
    report.row({shown_name(named.name), text});
  }
  if (group.size() > shown.size())
    report.line(fmt::format("  and {} more", group.size() - shown.size()));
  if (!idle.fact.empty()) report.line("  " + idle.fact);
  if (!idle.help.empty()) report.help(idle.help, idle.statements);
}

}  // namespace

std::string report_aliases(std::span<const Named> tensors, bool everything, const Scope& scope,
                           std::span<const RefCounted* const> borrowed) {
  Report report(scope.terminal);
  const std::vector<Group> groups = by_storage(tensors);
  if (groups.empty()) report.line(everything ? "no name holds a tensor" : "it holds no tensor");
  std::vector<std::string> unshared;
  size_t notable = 0;
  for (const Group& group : groups) {
    if (is_alone_and_whole(group)) {
      unshared.push_back(unshared.size() < kMaxUnshared ? shown_name(group.front().name) : "");
    } else if (++notable <= kMaxStorages) {
      const IdleBytes idle =
          idle_bytes(group, everything, are_only_named(group, borrowed, scope.interpreter));
      add_group(report, Members(group), idle);
    }
  }
  if (notable > kMaxStorages) {
    report.line(fmt::format("and {} that {} shared or partly idle",
                            counted(static_cast<int64_t>(notable - kMaxStorages), "more storage"),
                            notable == kMaxStorages + 1 ? "is" : "are"));
    report.help("for the storage of one tensor x, ask aliases(x)");
  }
  if (!unshared.empty()) {
    // Past a few names, as in a state dict, a count tells more than the first of them.
    report.line(fmt::format(
        "not shared with another {}: {}", everything ? "name" : "entry",
        unshared.size() <= kMaxUnshared
            ? listed(unshared, kMaxUnshared)
            : fmt::format("{} {} tensors", notable > 0 ? "the other" : "all", unshared.size())));
  }
  return report.text();
}

}  // namespace tsh::interp
