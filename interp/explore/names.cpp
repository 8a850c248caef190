#include "interp/explore/names.h"

#include <cctype>
#include <limits>
#include <unordered_set>

#include "interp/explore/report.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/torch/convert.h"
#include "interp/values/dict.h"
#include "interp/values/str.h"
#include "runtime/autograd/graph.h"
#include "runtime/sparse/coo.h"

namespace tsh::interp {
namespace {

// Checkpoints and caches nest a few levels; a name much longer than this helps nobody.
constexpr size_t kMaxDepth = 16;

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

 private:
  struct Key {
    Value value;
    bool is_attribute;
  };

  bool done() const { return found.size() >= search_.most || budget_ <= 0; }

  void visit(const Value& value) {
    --budget_;
    if (!value.present()) return;
    if (is_tensor(value)) {
      const Tensor tensor = as_tensor(value);
      consider(tensor, "");
      const autograd::State* state = autograd::state_if_any(tensor);
      if (state != nullptr && state->grad && !done()) consider(*state->grad, ".grad");
      return;
    }
    const auto items = sequence_items(value);
    const auto* object = value.try_as<Placeholder>();
    const Dict* dict = object != nullptr ? object->attributes.get() : value.try_as<Dict>();
    if ((!items && dict == nullptr) || keys_.size() == kMaxDepth ||
        !seen_.insert(value.counted()).second)
      return;
    const size_t count = items ? items->size() : dict->entries().size();
    for (size_t i = 0; i < count && !done(); ++i) {
      keys_.push_back({items ? Value::integer(static_cast<int64_t>(i)) : dict->entries()[i].key,
                       object != nullptr});
      if (keys_.back().value.present()) visit(items ? (*items)[i] : dict->entries()[i].item);
      keys_.pop_back();
    }
  }

  void consider(const Tensor& tensor, const char* suffix) {
    if (tensor.is_sparse()) {
      for (Named& part : dense_parts({path() + suffix, tensor})) {
        if (!done() && search_.wanted(part.tensor)) found.push_back(std::move(part));
      }
    } else if (search_.wanted(tensor)) {
      found.push_back({path() + suffix, tensor});
      if (search_.settles(tensor)) budget_ = 0;
    }
  }

  std::string path() const {
    std::string text(root_);
    for (const auto& [key, is_attribute] : keys_) {
      text +=
          is_attribute && key.is(Kind::kStr) ? '.' + key.as<Str>().text() : '[' + repr(key) + ']';
    }
    return text;
  }

  const NameSearch& search_;
  int64_t budget_;
  std::string_view root_;
  std::vector<Key> keys_;
  std::unordered_set<const RefCounted*> seen_;
};

// The tensor's step before this one, or null if this one made it or gave it a new past.
const Step* earlier_own_step(const Step& step) {
  const bool continues =
      keeps_tensor(step.facts.kind) && step.facts.kind != StepKind::kRebound && step.forgotten == 0;
  return continues ? step.parent.get() : nullptr;
}

}  // namespace

bool may_hold_tensors(const Value& value) {
  return sequence_items(value) || value.is(Kind::kDict) || value.try_as<Placeholder>() != nullptr;
}

std::vector<Named> dense_parts(const Named& named) {
  if (!named.tensor.is_sparse()) return {named};
  return {{named.name + "._indices()", sparse::counted_indices(named.tensor)},
          {named.name + "._values()", sparse::counted_values(named.tensor)}};
}

std::vector<Named> NameSearch::in_scope(const Interpreter& interpreter) const {
  Finder finder(*this);
  const Symbol last_value("_");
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
  for (const Step* step = &tensor.history();
       step != nullptr && step->facts.storage_id == tensor.storage().id();
       step = step->parent.get(), ++count) {
    if (owns_step(source.history(), *step)) return count;
  }
  // A long chain forgets its middle, but a view always knows its base.
  return tensor.impl().base.get() == &source.impl() ? std::optional(count) : std::nullopt;
}

bool is_taken_directly_from(const Tensor& source, const Tensor& tensor) {
  const Step* first = &tensor.history();
  while (const Step* earlier = earlier_own_step(*first)) first = earlier;
  return first->parent && owns_step(source.history(), *first->parent);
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
  for (const auto& [name, tensor] : tensors) {
    kept_.push_back(tensor.impl().history);
    for (const Step* step = &tensor.history(); step != nullptr; step = earlier_own_step(*step)) {
      if (!names_.contains(step)) names_.emplace(step, shown_name(name));
    }
  }
}

std::string StepOwners::name_of(const Step& step) const {
  const auto found = names_.find(&step);
  return found != names_.end() ? found->second : "";
}

std::string StepOwners::route_of(const Step& step, Site write) const {
  bool direct = true;
  const char* suffix = "";
  for (const Step* at = &step; at != nullptr && at->facts.storage_id == step.facts.storage_id;
       at = at->parent.get()) {
    if (const std::string name = name_of(*at); !name.empty())
      return (direct ? "" : "an alias of ") + name + suffix;
    // `x[0] = 1` makes a view on the way, but the user wrote through x.
    direct &= write.contains(at->facts.site);
    if (at->facts.kind == StepKind::kUntrackedAlias) suffix = ".data";
  }
  if (step.facts.kind == StepKind::kRebound && !step.parent) return "the storage itself";
  return "a tensor that has no name now";
}

}  // namespace tsh::interp
