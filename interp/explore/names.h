#pragma once

// What a script calls its tensors.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/eval/interpreter.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

struct Named {
  std::string name;  // As a script would write it, such as `x` or `cache['k'][0]`. Not yet escaped.
  Tensor tensor;
  bool is_assignable = false;  // Whether `name = …` would replace the tensor there.
};

// What holds a tensor's memory: itself, or the indices and the values of a sparse one.
std::vector<Named> strided_parts(const Named& named);

// In the order in which the storages first appear.
std::vector<std::vector<Named>> by_storage(std::span<const Named> tensors);

// Whether the code at `site` has `name` as a whole word.
bool mentions(Site site, std::string_view name);

// A tensor itself, or the one that stands for a NumPy array.
std::optional<Tensor> explored_tensor(const Value& value);
inline bool is_explorable(const Value& value) { return explored_tensor(value).has_value(); }
inline bool is_array(const Tensor& tensor) { return tensor.provenance().facts.is_array; }

// A leaf that requires grad, such as a parameter.
bool is_trainable_leaf(const Tensor& tensor);
// As the script sees them: an array's strides may be negative, and its indices then run backwards.
inline Layout shown_layout(const Tensor& tensor) {
  return is_array(tensor) ? layout_as_shown(tensor.provenance().facts) : tensor.layout();
}
inline DimVector shown_index(const Tensor& tensor, IntSpan index) {
  return index_as_shown(tensor.provenance().facts, index);
}

// A list, a tuple, a dict, or an object with attributes.
bool may_hold_tensors(const Value& value);

// Finds tensors in variables, inside what may hold them, and in their .grad. A sparse tensor is
// found as its strided parts.
struct NameSearch {
  // A filter, which saves building the names of the other tensors.
  std::function<bool(const Tensor&)> wanted = [](const Tensor& /*tensor*/) { return true; };
  size_t most = SIZE_MAX;
  // A bound on the values looked at, for searches that run after every statement.
  int64_t budget = INT64_MAX;
  // Ends the search after a wanted tensor for which it holds.
  std::function<bool(const Tensor&)> is_enough = [](const Tensor& /*tensor*/) { return false; };

  // The REPL's `_` is left out: it changes with every entry, so it would explain nothing.
  std::vector<Named> in_scope(const Interpreter& interpreter) const;
  std::vector<Named> inside(const std::string& name, const Value& value) const;
};

// What one variable holds.
struct VariableTensors {
  std::vector<Named> tensors;
  // Whether code that does not use the variable could change that: a container in it is also
  // referred to from elsewhere, or a sparse tensor in it may get other parts.
  bool can_change_unseen = false;
};

// As NameSearch finds them. `slots` ascend, and include every variable that can change unseen.
std::vector<VariableTensors> tensors_of_globals(const Interpreter& interpreter,
                                                std::span<const uint32_t> slots);

// Whether the two are one tensor, or the same part of one sparse tensor.
inline bool is_same_tensor(const Tensor& a, const Tensor& b) {
  return &a.provenance() == &b.provenance() && a.impl().counter == b.impl().counter;
}

// The names that were found near a tensor that the script asked about, without its own name.
struct OtherNames {
  OtherNames(const Named& subject, std::vector<Named> found);

  std::vector<Named> same;    // Further names for the tensor itself.
  std::vector<Named> others;  // Other tensors.
};

// The tensor's step before this one, or null if this one made it or rebound it.
const Step* earlier_own_step(const Step& step);
// The step that made the tensor, or that last rebound it to a storage.
const Step& first_own_step(const Tensor& tensor);
// Whether `step` made the tensor whose latest step is `latest`, or changed that in place.
bool owns_step(const Step& latest, const Step& step);

// How many views and aliases lie between `tensor` and `source`, if it was taken from that on their
// one storage. Unlike _base, this can be a view itself.
std::optional<int> steps_from(const Tensor& source, const Tensor& tensor);
// Whether `tensor` was made from `source` itself, with no other view in between.
bool is_taken_directly_from(const Tensor& source, const Tensor& tensor);
// The one among `candidates` that `tensor` was most directly taken from, or null.
const Named* nearest_source(std::span<const Named> candidates, const Tensor& tensor);

// The tensor that a write went through, in the script's terms.
struct Route {
  enum class Kind : uint8_t {
    kDirect,   // It is `name`, or the writing code itself took it from `name`.
    kAlias,    // Other code took it from `name`, and it has no name of its own.
    kStorage,  // The write went to the storage, and through no tensor.
    kUnnamed,
  };

  std::string text() const;

  Kind kind;
  std::string name;             // Escaped. Empty for kStorage and kUnnamed.
  std::string_view conversion;  // ".data", ".numpy()", " as a tensor" or empty.
};

// Tells which live name each provenance step belongs to. It keeps no tensor alive.
class StepOwners {
 public:
  using Lookup = std::function<std::string(const Step&)>;

  explicit StepOwners(std::span<const Named> tensors);
  explicit StepOwners(Lookup lookup) : lookup_(std::move(lookup)) {}

  // Escaped, or empty if the step's tensor has no name now.
  std::string name_of(const Step& step) const { return lookup_(step); }
  // Names the tensor of `step`, or else the nearest one on its storage that it was taken from.
  Route find_route(const Step& step, Site write) const;
  std::string route_of(const Step& step, Site write) const {
    return find_route(step, write).text();
  }

 private:
  Lookup lookup_;
};

// For context.name_attribute.
std::string name_as_attribute(const Step& step, const Interpreter& interpreter);

}  // namespace tsh::interp
