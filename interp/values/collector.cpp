#include "interp/values/collector.h"

#include <algorithm>
#include <memory_resource>

#include "interp/values/tensor_protocol.h"

namespace tsh::interp {
namespace {

// Looking an object up costs as much as passing over so many items.
constexpr int64_t kObjectWeight = 16;

void traverse_value(const Value& value, const ReferenceVisitor& visit) {
  if (value.is(Kind::kTensor)) return traverse_tensor(value, visit);
  value.as<Object>().traverse(visit);
}

bool is_dead_end(const Value& value) {
  if (!value.is(Kind::kTensor)) return !value.is_counted() || value.is(Kind::kStr);
  bool has_references = false;
  traverse_tensor(value, [&](const Reference& /*reference*/) { has_references = true; });
  return !has_references;
}

// All that can be reached from a Collectable. An object with more references than this graph
// accounts for is held from outside, by a variable or by native code. What no such object leads to
// is garbage. This is CPython's method, but with the counts kept apart from the objects.
class ObjectGraph {
 public:
  ObjectGraph() {
    for (const Collectable* object = collector.newest; object != nullptr; object = object->older())
      position_of(Value(*object));
    collectable_count_ = vertices_.size();
    for (size_t next = 0; next < vertices_.size(); ++next) {
      for_each_target(next, [&](size_t target) { ++vertices_[target].inner_references; });
    }
    mark_live();
  }

  int64_t break_dead_cycles() const {
    for (const Vertex& vertex : std::span(vertices_).first(collectable_count_)) {
      if (!vertex.is_live) vertex.value.as<Collectable>().drop_references();
    }
    return std::ranges::count(vertices_, false, &Vertex::is_live);
  }

  int64_t live_size() const { return live_size_; }

 private:
  struct Vertex {
    Value value;
    int64_t inner_references = 1;  // `value` is one.
    bool is_live = false;
  };

  size_t position_of(const Value& value) {
    const auto [found, is_new] = positions_.try_emplace(value.counted(), vertices_.size());
    if (is_new) vertices_.push_back({value});
    return found->second;
  }

  // Returns how many references there are, dead ends included.
  template <typename Visitor>
  int64_t for_each_target(size_t source, Visitor visit) {
    int64_t count = 0;
    traverse_value(Value(vertices_[source].value), [&](const Reference& reference) {
      ++count;
      if (!is_dead_end(reference.target)) visit(position_of(reference.target));
    });
    return count;
  }

  void mark_live() {
    std::vector<size_t> pending;
    const auto mark = [&](size_t position) {
      if (!std::exchange(vertices_[position].is_live, true)) pending.push_back(position);
    };
    for (size_t i = 0; i < vertices_.size(); ++i) {
      if (vertices_[i].value.counted()->use_count() > vertices_[i].inner_references) mark(i);
    }
    while (!pending.empty()) {
      const size_t next = pending.back();
      pending.pop_back();
      live_size_ += kObjectWeight + for_each_target(next, mark);
    }
  }

  std::vector<Vertex> vertices_;  // The Collectables come first.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const RefCounted*, size_t> positions_{&arena_};
  size_t collectable_count_ = 0;
  int64_t live_size_ = 0;
};

}  // namespace

int64_t collect_cycles() {
  int64_t freed = 0;
  int64_t live_size = collector.count * kObjectWeight;
  try {
    const ObjectGraph graph;
    freed = graph.break_dead_cycles();
    live_size = graph.live_size();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Nothing has changed, and the script may still have the room that it needs.
  }
  // The next collection waits in proportion to the cost of this one, so the total stays linear.
  constexpr Collector kLeast;
  const int64_t bytes = Storage::allocated_bytes();
  collector.most_objects = collector.count + std::max(kLeast.most_objects, live_size / 8);
  collector.most_bytes = bytes + std::max({kLeast.most_bytes, bytes / 4, live_size * 64});
  return freed;
}

}  // namespace tsh::interp
