#include "interp/explore/holders.h"

#include <fmt/core.h>

#include <memory_resource>
#include <ranges>
#include <unordered_set>
#include <vector>

#include "interp/explore/report.h"
#include "interp/library/torch/autograd_module.h"
#include "interp/library/torch/storage_object.h"
#include "interp/values/attributes.h"
#include "interp/values/dict.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/core/sparse_parts.h"

namespace tsh::interp {

std::string shown_path(const Path& path) {
  std::vector<const Path*> links;
  for (const Path* link = &path; link != nullptr; link = link->parent) links.push_back(link);
  const BriefStorages brief(0);
  std::string text(links.back()->name);
  std::string owner;
  bool is_inside = false;
  for (const Path* link : links | std::views::reverse | std::views::drop(1)) {
    if (link->via == Reference::Via::kCapture) {
      // Of several closures, the user can name only the outermost.
      if (owner.empty()) owner = " in " + text;
      text = link->name;
    } else if (link->via == Reference::Via::kUnnamed) {
      is_inside = true;
      break;
    } else {
      text += link->via == Reference::Via::kItem ? '[' + key_text(link->key) + ']'
                                                 : fmt::format(".{}", link->name);
    }
  }
  return (is_inside ? "a value in " : "") + shown_name(text + owner);
}

class HolderSearch::Walk {
 public:
  Walk(HolderSearch& search, const std::function<void(const Holding&)>& visit)
      : search_(search), visit_(visit) {}

  void run(std::span<const Variable> variables) {
    for (size_t i = 0; i < variables.size(); ++i)
      follow(variables[i].value, {nullptr, {}, {}, variables[i].name.text(), i});
    drain_queue();
    // Last, so that a base that has a name of its own is known by that.
    for (const auto& [base, view] : std::exchange(bases_, {})) {
      if (!seen_.insert(&base.impl()).second) continue;
      open_extras(base, search_.paths_.emplace_back(
                            Path{view, Reference::Via::kAttribute, {}, "_base", view->variable}));
    }
    drain_queue();
    for (const auto& [node, path] : graph_roots_) walk_graph(*node, *path);
  }

 private:
  using Queue = std::deque<std::pair<Value, const Path*>>;

  // The best name goes through attributes, as a model's parameters do, and the worst through a
  // dict's key or the like, as they do in its optimizer.
  void drain_queue() {
    while (!by_attribute_.empty() || !others_.empty() || !unnamed_.empty()) {
      if (by_attribute_.empty() && others_.empty()) {
        for (auto& [value, path] : std::exchange(unnamed_, {})) follow(value, std::move(path));
        continue;
      }
      Queue& queue = by_attribute_.empty() ? others_ : by_attribute_;
      const auto [value, path] = std::move(queue.front());
      queue.pop_front();
      open(value, *path);
    }
  }

  // A tensor or a node with one reference lies on no cycle, which spares most of them the set. An
  // attribute may: several objects can share the one __dict__ that refers to it.
  bool is_new(const RefCounted* counted, bool is_object = false) {
    return (!is_object && counted->use_count() == 1) || seen_.insert(counted).second;
  }

  void follow(const Value& value, Path path) {
    if (!value.is_counted() || value.is(Kind::kStr) || !is_new(value.counted(), value.is_object()))
      return;
    const bool is_attribute =
        path.parent != nullptr && path.via == Reference::Via::kAttribute && !is_tensor(value);
    (is_attribute ? by_attribute_ : others_)
        .emplace_back(value, &search_.paths_.emplace_back(std::move(path)));
  }

  void open(const Value& value, const Path& path) {
    if (is_tensor(value)) return open_tensor(as_tensor(value), path);
    if (const Storage* storage = find_storage(value))
      return visit_({Hold::kDirect, path, *storage, nullptr});
    if (const autograd::Node* node = find_node(value)) graph_roots_.emplace_back(node, &path);
    value.as<Object>().traverse(follower(path));
  }

  ReferenceVisitor follower(const Path& from) {
    return [this, &from](const Reference& reference) {
      const auto& [via, target, key, name] = reference;
      if (via == Reference::Via::kContent) return follow(target, from);
      if (via == Reference::Via::kUnnamed) {
        if (target.is_counted() && !target.is(Kind::kStr))
          unnamed_.push_back({target, {&from, via, key, name, from.variable}});
        return;
      }
      if (via != Reference::Via::kNamespace)
        return follow(target, {&from, via, key, name, from.variable});
      for_each_attribute(
          Ref(&target.as<Dict>()), [&](std::string_view attribute, const Value& item) {
            follow(item, {&from, Reference::Via::kAttribute, {}, attribute, from.variable});
          });
    };
  }

  void open_tensor(const Tensor& tensor, const Path& path) {
    show(Hold::kDirect, tensor, path);
    open_extras(tensor, path);
    // A view keeps its base, but uses no more of the storage for that.
    if (const std::optional<Tensor> base = tensor.base();
        base && (base->impl().autograd || base->impl().attributes))
      bases_.emplace_back(*base, &path);
  }

  void open_extras(const Tensor& tensor, const Path& path) {
    traverse_tensor(to_value(tensor), follower(path));
    const autograd::State* state = autograd::state_if_any(tensor);
    if (state == nullptr) return;
    if (state->grad)
      follow(to_value(*state->grad),
             {&path, Reference::Via::kAttribute, {}, "grad", path.variable});
    if (state->grad_fn) graph_roots_.emplace_back(state->grad_fn.get(), &path);
  }

  void walk_graph(const autograd::Node& root, const Path& path) {
    std::vector<const autograd::Node*> pending = {&root};
    while (!pending.empty()) {
      const autograd::Node& node = *pending.back();
      pending.pop_back();
      if (!is_new(&node)) continue;
      search_.graphs_.try_emplace(node.site.end, &path);
      if (node.leaf) {
        show(Hold::kLeaf, *node.leaf, path);
        if (const auto& grad = autograd::state_of(*node.leaf).grad) show(Hold::kLeaf, *grad, path);
      }
      for (const autograd::Node::Input& input : node.inputs) {
        if (input.node) pending.push_back(input.node.get());
        for (const auto& saved : input.saved) {
          if (const auto* tensor = std::get_if<Ref<autograd::SavedTensor>>(&saved))
            show(Hold::kSaved, (*tensor)->as_saved(), path);
        }
      }
    }
  }

  void show(Hold hold, const Tensor& tensor, const Path& path) {
    if (!tensor.is_sparse()) return visit_({hold, path, tensor.storage(), &tensor});
    show(hold, sparse::parts_of(tensor).indices, path);
    show(hold, sparse::parts_of(tensor).values, path);
  }

  HolderSearch& search_;
  const std::function<void(const Holding&)>& visit_;
  Queue by_attribute_;
  Queue others_;
  std::vector<std::pair<Value, Path>> unnamed_;
  std::vector<std::pair<const autograd::Node*, const Path*>> graph_roots_;
  std::vector<std::pair<Tensor, const Path*>> bases_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_set<const RefCounted*> seen_{&arena_};
};

void HolderSearch::run(std::span<const Variable> variables,
                       const std::function<void(const Holding&)>& visit) {
  Walk(*this, visit).run(variables);
}

const Path* HolderSearch::graph_with(Site site) const {
  const auto found = graphs_.find(site.end);
  return found != graphs_.end() ? found->second : nullptr;
}

}  // namespace tsh::interp
