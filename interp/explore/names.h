#pragma once

// What a script calls its tensors.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "interp/eval/interpreter.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

struct Named {
  std::string name;  // As a script would write it, such as `x` or `cache['k'][0]`. Not yet escaped.
  Tensor tensor;
};

// What holds a tensor's memory: itself, or the indices and the values of a sparse one.
std::vector<Named> dense_parts(const Named& named);

// Whether the code at `site` has `name` as a whole word.
bool mentions(Site site, std::string_view name);

// A list, a tuple, a dict, or the placeholder for an object from a checkpoint.
bool may_hold_tensors(const Value& value);

// Finds tensors in variables, inside what may hold them, and in their .grad. A sparse tensor is
// found as its dense parts.
struct NameSearch {
  // Names are spelt only for the tensors that pass.
  std::function<bool(const Tensor&)> wanted = [](const Tensor& /*tensor*/) { return true; };
  size_t most = SIZE_MAX;
  // A bound on the values looked at, for searches that run after every statement.
  int64_t budget = INT64_MAX;
  // Ends the search at a wanted tensor that no later one could better.
  std::function<bool(const Tensor&)> settles = [](const Tensor& /*tensor*/) { return false; };

  // The REPL's `_` is left out: it changes with every entry, so it would explain nothing.
  std::vector<Named> in_scope(const Interpreter& interpreter) const;
  std::vector<Named> inside(const std::string& name, const Value& value) const;
};

// The steps that belong to one tensor: the one that made it, and those that changed it in place.
bool owns_step(const Step& latest, const Step& step);

// How many views and aliases lie between `tensor` and `source`, if it was taken from that on their
// one storage. Unlike _base, this can be a view itself.
std::optional<int> steps_from(const Tensor& source, const Tensor& tensor);
// Whether no tensor could lie between the two.
bool is_taken_directly_from(const Tensor& source, const Tensor& tensor);
// The one among `candidates` that `tensor` was most directly taken from, or null.
const Named* nearest_source(std::span<const Named> candidates, const Tensor& tensor);

// Tells which live name each provenance step belongs to. It keeps no tensor alive.
class StepOwners {
 public:
  explicit StepOwners(std::span<const Named> tensors);

  // Escaped, or empty if the step's tensor has no name now.
  std::string name_of(const Step& step) const;
  // The name of the tensor, or else of the nearest one on its storage that it was taken from.
  std::string route_of(const Step& step, Site write) const;

 private:
  std::unordered_map<const Step*, std::string> names_;
  std::vector<Ref<Step>> kept_;  // So that no address in `names_` is reused.
};

}  // namespace tsh::interp
