#pragma once

// Who keeps each storage alive: a walk from the variables through containers, closures, attributes
// and autograd graphs.

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>

#include "interp/eval/interpreter.h"
#include "runtime/core/tensor.h"

namespace tsh::interp {

// The shortest way from a variable to a value. It becomes text only if it is shown.
struct Path {
  const Path* parent;  // Null for a variable.
  Reference::Via via;
  Value key;
  std::string_view name;
  size_t variable;  // The position of the variable at which it starts.
};

// "cache['k'][0]", or "buffer in step" for what a function has captured. Escaped and cut short.
std::string shown_path(const Path& path);

enum class Hold : uint8_t {
  kDirect,  // The path leads to the tensor, or to its storage.
  kSaved,   // It leads to a graph that has saved the tensor for backward.
  kLeaf,    // It leads to a graph that has the tensor, or its .grad, as a leaf.
};

struct Holding {
  Hold hold;
  const Path& path;
  const Storage& storage;
  const Tensor* tensor;  // Null if the storage itself is held.
};

class HolderSearch {
 public:
  // Shows each tensor once for each kind of hold, the direct holds first.
  void run(std::span<const Variable> variables, const std::function<void(const Holding&)>& visit);

  // The path to a graph that has a node of this site, or null. A derivative may keep an index or a
  // mask that was made there and is no saved tensor.
  const Path* graph_with(Site site) const;

 private:
  class Walk;

  std::deque<Path> paths_;
  std::unordered_map<uint32_t, const Path*> graphs_;  // By the end of a node's site.
};

}  // namespace tsh::interp
