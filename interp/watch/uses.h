#pragma once

// What autograd may have saved: each tensor that an operation read or gave while it made a node.
//
// Asking every node what it saved would cost as much as all the other recording, and neither
// CopySlices nor PyTorch 2.6 would tell. But a node that did save a tensor shows that later, when
// it reads the tensor in backward or refuses to. Nodes are known by their sequence numbers, and a
// use is forgotten with its storage, which a node that saved it would keep alive.

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "interp/watch/records.h"
#include "runtime/graph/node.h"

namespace tsh::interp::watch {

struct NodeRange {
  bool contains(uint64_t sequence) const { return first <= sequence && sequence < end; }

  uint64_t first;
  uint64_t end;
};

struct Use {
  NodeRange nodes;  // Those that the user's call made.
  Ref<autograd::Node> saver;
  Ref<autograd::SavedTensor> saved;
  Tensor tensor;
  int64_t version;  // The tensor's at the time, as are the next two.
  int64_t writes;
  Layout layout;
  bool was_rebound = false;
};

class Uses {
 public:
  void add(uint64_t storage, const Tensor& tensor, autograd::Role role, NodeRange nodes);
  void forget(uint64_t storage) { by_storage_.erase(storage); }
  // After `tensor.data = …`, a node that saved `tensor` reads the new storage.
  void follow_rebinding(const Tensor& tensor, uint64_t old_storage, uint64_t new_storage);

  // The use that a running node is reading, or null. Under saved_tensors_hooks, PyTorch lets a
  // derivative read a tensor whose version has moved on.
  const Use* read_by(uint64_t node, const TensorFacts& read, bool by_derivative) const;
  // The use that a node has refused, or null. `version` is the one that it expected.
  const Use* refused_by(uint64_t node, IntSpan sizes, int64_t version) const;
  // For a refusal by no known node: the latest use with those sizes and versions, or null.
  const Use* likeliest_refused(IntSpan sizes, int64_t saved_at, int64_t version) const;
  // Whether its line has used the tensor again since it changed.
  bool ran_again(const Use& use) const;
  void for_each(const std::function<void(const Use&)>& visit) const;

 private:
  std::unordered_map<uint64_t, std::vector<Use>> by_storage_;  // The latest is last.
};

}  // namespace tsh::interp::watch
