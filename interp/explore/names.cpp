#include "interp/explore/names.h"

#include <cctype>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "interp/explore/report.h"
#include "interp/library/numpy/array.h"
#include "interp/library/torch/convert.h"
#include "interp/library/torch/storage_object.h"
#include "interp/values/attributes.h"
#include "interp/values/dict.h"
#include "interp/values/str.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/graph/node.h"

namespace tsh::interp {
namespace {

// Checkpoints and caches nest a few levels; a name much longer than this helps nobody.
constexpr size_t kMaxDepth = 16;

// The REPL's `_`.
Symbol last_value_name() { return Symbol("_"); }

// Looks at a few items only, and says no when in doubt.
bool holds_no_tensor(std::span<const Value> items) {
  constexpr size_t kMaxChecked = 64;
  return items.size() <= kMaxChecked && std::ranges::none_of(items, [](const Value& item) {
           return is_explorable(item) || may_hold_tensors(item);
         });
}

class Finder {
 public:
  explicit Finder(const NameSearch& search) : search_(search), budget_(search.budget) {}

  // Returns whether to go on.
  bool look(std::string_view name, const Value& value) {
    root_ = name;
    visit(value);
    return !done();
  }

  std::vector<Named> found;
  bool can_change_unseen = false;

 private:
  struct Key {
    Value value;  // Absent for an attribute.
    std::string_view attribute;
    bool can_be_set;
  };

  bool done() const { return found.size() >= search_.most || budget_ <= 0; }

  void visit(const Value& value) {
    --budget_;
    if (!value.present()) return;
    if (const std::optional<Tensor> explored = explored_tensor(value)) {
      const Tensor& tensor = *explored;
      consider(tensor, "");
      const autograd::State* state = autograd::state_if_any(tensor);
      if (state != nullptr && state->grad && !done()) consider(*state->grad, ".grad");
      if (!tensor.impl().attributes) return;
    } else if (!may_hold_tensors(value)) {
      return;
    }
    if (keys_.size() == kMaxDepth) return;
    const auto items = sequence_items(value);
    const Ref<Dict> attributes = is_tensor(value) ? attributes_of(as_tensor(value))
                                 : instance_dict_of(value) != nullptr ? *instance_dict_of(value)
                                                                      : Ref<Dict>();
    const bool is_shared = value.counted()->use_count() > 1 || attributes;
    can_change_unseen |= is_shared && !(value.is(Kind::kTuple) && holds_no_tensor(*items));
    if (!seen_.insert(value.counted()).second) return;
    for (size_t i = 0; items && i < items->size() && !done(); ++i)
      visit_at({Value::integer(static_cast<int64_t>(i)), {}, value.is(Kind::kList)}, (*items)[i]);
    if (const auto* dict = value.try_as<Dict>()) {
      for (size_t i = 0; i < dict->entries().size() && !done(); ++i)
        visit_at({dict->entries()[i].key, {}, true}, dict->entries()[i].item);
    }
    for_each_attribute(attributes, [&](std::string_view name, const Value& item) {
      if (!done()) visit_at({{}, name, false}, item);
    });
  }

  void visit_at(Key key, const Value& value) {
    keys_.push_back(std::move(key));
    visit(value);
    keys_.pop_back();
  }

  void consider(const Tensor& tensor, const char* suffix) {
    if (tensor.is_sparse()) {
      can_change_unseen = true;
      for (Named& part : strided_parts({path() + suffix, tensor})) {
        if (!done() && search_.wanted(part.tensor)) found.push_back(std::move(part));
      }
    } else if (search_.wanted(tensor)) {
      found.push_back({path() + suffix, tensor, is_assignable() && !is_array(tensor)});
      if (search_.is_enough(tensor)) budget_ = 0;
    }
  }

  bool is_assignable() const {
    // The repr of another key need not be code that gives that key.
    const auto is_literal = [](const Key& key) {
      return key.value.is(Kind::kStr) || key.value.is_integral();
    };
    return keys_.empty() || (keys_.back().can_be_set && std::ranges::all_of(keys_, is_literal));
  }

  std::string path() const {
    const BriefStorages brief(0);
    std::string text(root_);
    for (const auto& [key, attribute, can_be_set] : keys_)
      text += key.present() ? '[' + key_text(key) + ']' : fmt::format(".{}", attribute);
    return text;
  }

  const NameSearch& search_;
  int64_t budget_;
  std::string_view root_;
  std::vector<Key> keys_;
  std::unordered_set<const RefCounted*> seen_;
};

// How far two names agree, whichever quotes they have.
size_t common_length(std::string_view a, std::string_view b) {
  const auto plain = [](char character) { return character == '"' ? '\'' : character; };
  return std::ranges::mismatch(a, b, {}, plain, plain).in1 - a.begin();
}

// Whether `asked` is what `s._values()` or `s._indices()` returned for this part of a sparse s.
bool was_handed_out_as(const Named& part, const Named& asked) {
  return part.name.ends_with("()") && asked.name.ends_with("()") &&
         asked.tensor.coincides_with(part.tensor) &&
         asked.tensor.provenance().parent.get() == &part.tensor.provenance();
}

}  // namespace

const Step* earlier_own_step(const Step& step) {
  const bool continues =
      keeps_tensor(step.facts.kind) && step.facts.kind != StepKind::kRebound && step.forgotten == 0;
  return continues ? step.parent.get() : nullptr;
}

const Step& first_own_step(const Tensor& tensor) {
  const Step* first = &tensor.provenance();
  while (const Step* earlier = earlier_own_step(*first)) first = earlier;
  return *first;
}

std::optional<Tensor> explored_tensor(const Value& value) {
  if (is_tensor(value)) return as_tensor(value);
  const auto* array = value.try_as<numpy::Array>();
  return array != nullptr ? std::optional(array->memory()) : std::nullopt;
}

bool is_trainable_leaf(const Tensor& tensor) {
  return autograd::requires_grad(tensor) && autograd::passes_for_leaf(tensor);
}

bool may_hold_tensors(const Value& value) {
  return sequence_items(value) || value.is(Kind::kDict) ||
         (value.is(Kind::kOther) && instance_dict_of(value) != nullptr);
}

std::vector<Named> strided_parts(const Named& named) {
  if (!named.tensor.is_sparse()) return {named};
  return {{named.name + "._indices()", sparse::counted_indices(named.tensor)},
          {named.name + "._values()", sparse::counted_values(named.tensor)}};
}

std::vector<std::vector<Named>> by_storage(std::span<const Named> tensors) {
  std::vector<std::vector<Named>> groups;
  std::unordered_map<uint64_t, size_t> positions;
  for (const Named& named : tensors) {
    const auto [found, is_new] = positions.try_emplace(named.tensor.storage().id(), groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(named);
  }
  return groups;
}

std::vector<Named> NameSearch::in_scope(const Interpreter& interpreter) const {
  Finder finder(*this);
  const Symbol last_value = last_value_name();
  interpreter.visit_variables([&](Symbol name, const Value& value) {
    return name == last_value || finder.look(name.text(), value);
  });
  return std::move(finder.found);
}

std::vector<Named> NameSearch::inside(const std::string& name, const Value& value) const {
  Finder finder(*this);
  finder.look(name, value);
  return std::move(finder.found);
}

std::vector<VariableTensors> tensors_of_globals(const Interpreter& interpreter,
                                                std::span<const uint32_t> slots) {
  const NameSearch everything;
  Finder finder(everything);
  const Symbol last_value = last_value_name();
  std::vector<VariableTensors> by_variable;
  for (const uint32_t slot : slots) {
    const auto [name, value] = interpreter.global_in(slot);
    if (name != last_value) finder.look(name.text(), value);
    by_variable.push_back(
        {std::exchange(finder.found, {}), std::exchange(finder.can_change_unseen, false)});
  }
  return by_variable;
}

OtherNames::OtherNames(const Named& subject, std::vector<Named> found) {
  for (Named& named : found) {
    const bool is_it =
        is_same_tensor(named.tensor, subject.tensor) || was_handed_out_as(named, subject);
    (is_it ? same : others).push_back(std::move(named));
  }
  // The script may have written `rows[-1]` or `state[key]`, so its own name is the closest one.
  const auto own = std::ranges::max_element(same, {}, [&](const Named& named) {
    const size_t length = common_length(named.name, subject.name);
    return std::pair(length, length == named.name.size());
  });
  if (own != same.end()) same.erase(own);
}

bool mentions(Site site, std::string_view name) {
  const std::string_view code = text_of(site);
  const auto in_word = [&](size_t at) {
    return at < code.size() &&
           (std::isalnum(static_cast<uint8_t>(code[at])) != 0 || code[at] == '_');
  };
  for (size_t at = 0; (at = code.find(name, at)) != std::string_view::npos; ++at) {
    if (!in_word(at - 1) && !in_word(at + name.size())) return true;
  }
  return false;
}

bool owns_step(const Step& latest, const Step& step) {
  const Step* own = &latest;
  while (own != nullptr && own != &step) own = earlier_own_step(*own);
  return own != nullptr;
}

std::optional<int> steps_from(const Tensor& source, const Tensor& tensor) {
  if (source.is(tensor) || !source.shares_storage(tensor)) return std::nullopt;
  int count = 0;
  for (const Step* step = &tensor.provenance();
       step != nullptr && step->facts.storage_id == tensor.storage().id();
       step = step->parent.get(), ++count) {
    if (owns_step(source.provenance(), *step)) return count;
  }
  // A long provenance chain drops its middle steps, but a view always knows its base.
  return tensor.impl().base.get() == &source.impl() ? std::optional(count) : std::nullopt;
}

bool is_taken_directly_from(const Tensor& source, const Tensor& tensor) {
  const Step& first = first_own_step(tensor);
  return first.parent && owns_step(source.provenance(), *first.parent);
}

const Named* nearest_source(std::span<const Named> candidates, const Tensor& tensor) {
  const Named* nearest = nullptr;
  int least = std::numeric_limits<int>::max();
  for (const Named& candidate : candidates) {
    if (const int steps = steps_from(candidate.tensor, tensor).value_or(least); steps < least) {
      nearest = &candidate;
      least = steps;
    }
  }
  return nearest;
}

StepOwners::StepOwners(std::span<const Named> tensors) {
  std::unordered_map<const Step*, std::string> names;
  std::vector<Ref<Step>> latest;  // Kept, so that no address in `names` is reused.
  for (const Named& named : tensors) {
    latest.push_back(Ref(&named.tensor.provenance()));
    for (const Step* step = latest.back().get(); step != nullptr; step = earlier_own_step(*step)) {
      if (!names.contains(step)) names.emplace(step, shown_name(named.name));
    }
  }
  lookup_ = [by_step = std::move(names), kept = std::move(latest)](const Step& step) {
    const auto found = by_step.find(&step);
    return found != by_step.end() ? found->second : "";
  };
}

Route StepOwners::find_route(const Step& step, Site write) const {
  Route route = {Route::Kind::kDirect};
  for (const Step* at = &step; at != nullptr && at->facts.storage_id == step.facts.storage_id;
       at = at->parent.get()) {
    route.name = name_of(*at);
    if (!route.name.empty()) return route;
    // `x[0] = 1` makes a view on the way, but the user wrote through x.
    if (!write.contains(at->facts.site)) route.kind = Route::Kind::kAlias;
    if (at->facts.kind == StepKind::kUntrackedAlias)
      route.conversion = at->facts.is_array                         ? ".numpy()"
                         : at->parent && at->parent->facts.is_array ? " as a tensor"
                                                                    : ".data";
  }
  const bool is_storage = step.facts.kind == StepKind::kRebound && !step.parent;
  return {is_storage ? Route::Kind::kStorage : Route::Kind::kUnnamed};
}

std::string Route::text() const {
  if (kind == Kind::kStorage) return "the storage itself";
  if (kind == Kind::kUnnamed) return "a tensor that has no name now";
  return ((kind == Kind::kAlias ? "an alias of " : "") + name).append(conversion);
}

std::string name_as_attribute(const Step& step, const Interpreter& interpreter) {
  const NameSearch search = {
      [&](const Tensor& tensor) { return tensor.storage().id() == step.facts.storage_id; }};
  std::vector<Named> names = search.in_scope(interpreter);
  std::erase_if(names,
                [](const Named& named) { return named.name.find('.') == std::string::npos; });
  // A model's own names are better than those of its optimizer, which end in a subscript.
  std::ranges::stable_partition(names,
                                [](const Named& named) { return !named.name.ends_with(']'); });
  const StepOwners owners(names);
  for (const Step* at = &step; at != nullptr; at = at->parent.get()) {
    if (const std::string name = owners.name_of(*at); !name.empty())
      return at == &step ? name : "a view of " + name;
  }
  return "";
}

}  // namespace tsh::interp
