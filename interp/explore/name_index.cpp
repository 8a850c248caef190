#include "interp/explore/name_index.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_map>

#include "interp/explore/report.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

using Place = NameIndex::Place;

struct Bytes {
  int64_t begin;
  int64_t end;
};

Bytes span_of(const Step& step) {
  const Layout& layout = step.facts.layout;
  if (layout.empty()) return {0, 0};
  const int64_t size = element_size(step.facts.dtype);
  return {layout.offset * size, layout.end_offset() * size};
}

auto entries_for(const std::set<std::pair<const RefCounted*, Place>>& index,
                 const RefCounted* part) {
  constexpr uint32_t kLast = std::numeric_limits<uint32_t>::max();
  return std::ranges::subrange(index.lower_bound({part, {0, 0}}),
                               index.upper_bound({part, {kLast, kLast}}));
}

// Shortening a long provenance chain copies its steps, so a step is also matched by its call.
bool still_holds(const NameIndex::Entry& entry, const Tensor& tensor) {
  for (const Step* step = &tensor.provenance(); step != nullptr; step = earlier_own_step(*step)) {
    if (step == entry.step.get() ||
        (entry.tensor == &tensor.impl() &&
         step->facts.operation.call == entry.step->facts.operation.call))
      return true;
  }
  return false;
}

}  // namespace

NameIndex::NameIndex(Interpreter& interpreter) : interpreter_(interpreter) {
  for (uint32_t slot = 0; slot < interpreter.global_count(); ++slot) stale_.insert(slot);
  context.on_change = [this](const RefCounted& part) {
    if (!entries_for(by_part_, &part).empty()) changed_.insert(&part);
  };
}

NameIndex::~NameIndex() { context.on_change = nullptr; }

NameIndex::Changes NameIndex::update() {
  for (const uint32_t slot : interpreter_.take_used_globals()) stale_.insert(slot);
  for (const RefCounted* part : std::exchange(changed_, {})) {
    for (const auto& [key, place] : entries_for(by_part_, part)) stale_.insert(place.variable);
  }
  const std::vector<uint32_t> slots(stale_.begin(), stale_.end());
  std::vector<VariableTensors> found =
      tensors_of_globals(interpreter_, slots);  // May be interrupted.

  ++updates_;
  stale_.clear();
  variables_.resize(interpreter_.global_count());
  Changes changes;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (found[i].can_change_unseen) stale_.insert(slots[i]);
    replace(slots[i], std::move(found[i].tensors), changes);
  }
  return changes;
}

void NameIndex::replace(uint32_t variable, std::vector<Named> tensors, Changes& changes) {
  std::vector<Entry>& entries = variables_[variable];
  // Most of a large container is as it was, so its unchanged start is left where it is.
  uint32_t first = 0;
  for (; first < std::min(entries.size(), tensors.size()); ++first) {
    const Entry& entry = entries[first];
    const Tensor& now = tensors[first].tensor;
    if (entry.step.get() != &now.provenance() ||
        entry.autograd_state != now.impl().autograd.get() || entry.name != tensors[first].name)
      break;
    changes.kept.push_back(std::move(tensors[first]));
  }

  std::unordered_map<std::string_view, uint32_t> positions;
  for (uint32_t position = first; position < entries.size(); ++position) {
    set_listed({variable, position}, false);
    positions.emplace(entries[position].name, position);
    changes.lost.insert({variable, position});
  }
  std::vector<Entry> rest;
  for (Named& named : std::span(tensors).subspan(first)) {
    const TensorImpl& now = named.tensor.impl();
    const auto old = positions.find(named.name);
    const bool is_kept = old != positions.end() && still_holds(entries[old->second], named.tensor);
    if (is_kept) changes.lost.erase({variable, old->second});
    rest.push_back({named.name, Ref(&named.tensor.provenance()), &now, now.storage.get(),
                    now.autograd.get(), is_kept ? entries[old->second].bound_in : updates_});
    (is_kept ? changes.kept : changes.bound).push_back(std::move(named));
  }
  entries.resize(first);
  std::ranges::move(rest, std::back_inserter(entries));
  for (uint32_t position = first; position < entries.size(); ++position)
    set_listed({variable, position}, true);
}

void NameIndex::set_listed(Place place, bool listed) {
  const auto set = [&]<typename Key>(std::set<Key>& index, const std::type_identity_t<Key>& key) {
    if (listed) {
      index.insert(key);
    } else {
      index.erase(key);
    }
  };
  const Entry& entry = at(place);
  for (const Step* step = entry.step.get(); step != nullptr; step = earlier_own_step(*step))
    set(by_part_, {step, place});
  set(by_part_, {entry.storage, place});
  if (entry.autograd_state != nullptr) set(by_part_, {entry.autograd_state, place});
  const auto [begin, end] = span_of(*entry.step);
  set(by_span_, {entry.step->facts.storage_id, std::bit_width(static_cast<uint64_t>(end - begin)),
                 begin, place});
}

bool NameIndex::has_names_on(uint64_t storage_id) const {
  const auto first = by_span_.lower_bound({storage_id, 0, 0, {}});
  return first != by_span_.end() && std::get<0>(*first) == storage_id;
}

StepOwners NameIndex::owners() const {
  return StepOwners([this](const Step& step) -> std::string {
    const auto owners = entries_for(by_part_, &step);
    if (owners.empty()) return "";
    const auto older = std::ranges::find_if(
        owners, [&](const auto& owner) { return at(owner.second).bound_in != updates_; });
    return shown_name(at((older != owners.end() ? older : owners.begin())->second).name);
  });
}

void NameIndex::visit_neighbours(const Step& step, const std::function<void(Place)>& visit) const {
  const uint64_t storage_id = step.facts.storage_id;
  for (const Step* own = &step; own != nullptr; own = earlier_own_step(*own)) {
    for (const auto& [key, place] : entries_for(by_part_, own)) {
      if (at(place).step->facts.storage_id == storage_id) visit(place);
    }
  }
  const auto [begin, end] = span_of(step);
  if (begin == end) return;
  for (auto next = by_span_.lower_bound({storage_id, 1, 0, {}});
       next != by_span_.end() && std::get<0>(*next) == storage_id;) {
    const int width = std::get<1>(*next);
    const auto longest = static_cast<int64_t>((uint64_t{1} << static_cast<unsigned>(width)) - 1);
    const auto last = by_span_.lower_bound({storage_id, width, end, {}});
    for (auto span = by_span_.lower_bound({storage_id, width, begin - longest, {}}); span != last;
         ++span)
      visit(std::get<3>(*span));
    next = by_span_.lower_bound({storage_id, width + 1, 0, {}});
  }
}

}  // namespace tsh::interp
