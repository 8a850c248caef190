#include "runtime/engine/backward.h"

#include <algorithm>

#include "kernels/common/interrupt.h"
#include "runtime/base/error.h"
#include "runtime/core/facts.h"
#include "runtime/engine/accumulate.h"
#include "runtime/engine/strided_gradients.h"
#include "runtime/gate/hazards.h"
#include "runtime/graph/node.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::autograd {
namespace {

uint64_t last_pass = 0;

constexpr OpInfo kViewBackward = {"backward"};

Tensor zeros_for(const Node& node) {
  return zeros(contiguous_layout(node.shape.sizes()), {node.dtype, node.device});
}

Ref<Node> node_of(const Tensor& tensor, std::string_view role, size_t position) {
  Ref<Node> node = gradient_node(tensor);
  if (node) return node;
  throw RuntimeError(
      "{} {} does not require grad and has no grad_fn\nhelp: make its source with "
      "requires_grad=True; no_grad, detach(), .data, item() and integer dtypes cut the graph",
      role, position);
}

std::vector<Ref<Node>> nodes_of(std::span<const Tensor> inputs) {
  std::vector<Ref<Node>> nodes;
  for (const Tensor& input : inputs) {
    // A view that was made under no_grad requires a gradient, though none can reach it.
    const bool is_cut_off = requires_grad(input) && !gradient_node(input);
    nodes.push_back(is_cut_off ? make_ref<Node>("", std::vector<Node::Input>())
                               : node_of(input, "input", nodes.size()));
  }
  return nodes;
}

// Sums what was broadcast, and converts the dtype and the device.
Tensor fitted(const Node& node, const Tensor& grad) {
  // The derivatives of dense operations need a dense gradient, but for those that only hand it on.
  const bool hands_on = node.leaf || node.kind == Node::Kind::kForwarding;
  const bool takes_sparse = node.is_sparse || (hands_on && same(grad.sizes(), node.shape.sizes()));
  const Tensor summed = sum_to(takes_sparse ? grad : sparse::to_dense(grad), node.shape.sizes());
  const bool fits = summed.dtype() == node.dtype && summed.device() == node.device;
  return fits ? summed : to(summed, {node.dtype, node.device});
}

Tensor first_gradient(const Seed& seed) {
  const Tensor& output = seed.output;
  if (!seed.gradient) {
    if (output.numel() == 1)
      return full(layout_like(output.layout()), 1, TensorOptions().like(output));
    throw RuntimeError(
        "backward needs a tensor of one element, or a gradient to start from, but got sizes "
        "{}\nhelp: use .sum().backward(), or pass gradient=",
        tuple_text(output.sizes()));
  }
  if (!same(seed.gradient->sizes(), output.sizes())) {
    throw RuntimeError("the gradient has sizes {}, but its tensor has {}; they must match",
                       tuple_text(seed.gradient->sizes()), tuple_text(output.sizes()));
  }
  return *seed.gradient;
}

enum class Goal : uint8_t { kFillLeaves, kReturnGradients };

[[noreturn]] void refuse_node(std::string fault, std::string_view role, const Node& node,
                              std::string advice) {
  throw RuntimeError(Diagnostic({fact_on(std::move(fault), role, node.site)}, std::move(advice)));
}

void check_leaf(const Tensor& leaf, Goal goal) {
  // The gate would refuse this too, but only once the leaves before it had been added to.
  if (const auto& grad = state_of(leaf).grad;
      goal == Goal::kFillLeaves && grad && !grad->is_sparse())
    refuse_expanded_destination(*grad);
  const Node* node = grad_fn(leaf);
  if (node == nullptr) return;
  refuse_node(
      fmt::format("a leaf of this graph has since been given a history by {}", node->operation),
      "changed", *node, "write to a .clone() of it");
}

void require_derivative(const Node& node) {
  if (node.kind == Node::Kind::kWatched) {
    throw RuntimeError(
        "this graph was the watched program's, and only its saved tensors are known here\nhelp: "
        "call backward in the program");
  }
  if (node.kind == Node::Kind::kNoDerivative) {
    throw RuntimeError("{} has no derivative, in PyTorch either\nhelp: .detach() its inputs",
                       node.operation);
  }
  if (is_floating(node.dtype)) return;
  refuse_node(
      fmt::format("no gradient can pass through a tensor of {}, which was given a history by {}",
                  name_of(node.dtype), node.operation),
      "changed", node, ".detach() what is written there, or make that tensor of floats");
}

// One walk from the outputs towards the leaves.
class Pass {
 public:
  // Without `inputs`, the gradient of every leaf is wanted. So is that of each tensor on the way
  // that retains one.
  Pass(Goal goal, std::span<const Seed> seeds, std::span<const Tensor> inputs) : goal_(goal) {
    for (const Seed& seed : seeds) roots_.push_back(node_of(seed.output, "output", roots_.size()));
    for (size_t i = 0; i < seeds.size(); ++i)
      first_gradients_.push_back(fitted(*roots_[i], first_gradient(seeds[i])));
    targets_ = nodes_of(inputs);
    collect();
    choose();
    check();
  }

  void run() {
    for (size_t i = 0; i < roots_.size(); ++i) add_fitted(*roots_[i], first_gradients_[i]);
    for (const Ref<Node>& root : roots_) settle(*root, slots_.size());
    for (size_t i = slots_.size(); i-- > 0;) {
      Slot& slot = slots_[i];
      kernels::throw_if_interrupted();
      if (slot.runs && slot.gradient) propagate(*slot.node, *slot.gradient);
      if (!slot.wanted) slot.gradient.reset();
      // Copied now, so that a retained gradient does not keep a leaf from taking over its own.
      if (goal_ == Goal::kFillLeaves && slot.gradient && slot.node->retained_by != nullptr)
        slot.gradient = retained_grad(*slot.node->retained_by, *slot.gradient);
      for (const Node::Input& input : slot.node->inputs) {
        if (input.node) settle(*input.node, i);
      }
    }
  }

  void free_saved_tensors() {
    for (const Slot& slot : slots_) {
      if (!slot.runs) continue;
      for (Node::Input& input : slot.node->inputs)
        slot.node->saved_tensors_freed |= !std::exchange(input.saved, {}).empty();
    }
  }

  std::optional<Tensor> gradient_of_input(size_t position) const {
    const Node& node = *targets_[position];
    return reaches(node) ? slots_[node.position].gradient : std::nullopt;
  }

  template <typename Visitor>
  void for_each_result(Visitor visit) const {
    for (const Slot& slot : slots_) {
      if (slot.wanted && slot.gradient) visit(*slot.node, *slot.gradient);
    }
  }

 private:
  struct Slot {
    Node* node;
    std::optional<Tensor> gradient;
    std::optional<size_t> last_contributor;  // Where the last part of the gradient comes from.
    bool wanted = false;
    bool runs = false;   // Some input leads to a wanted gradient.
    bool owned = false;  // `gradient` is contiguous and ours alone, so it can be added to in place.
  };

  bool reaches(const Node& node) const { return node.visited_in == number_; }

  // Lists the reachable nodes by sequence number, which puts each node after its inputs.
  void collect() {
    const auto visit = [&](Node* node) {
      if (node != nullptr && std::exchange(node->visited_in, number_) != number_)
        slots_.push_back({node});
    };
    for (const Ref<Node>& root : roots_) visit(root.get());
    for (size_t next = 0; next < slots_.size();) {
      const Node& node = *slots_[next++].node;
      for (const Node::Input& input : node.inputs) visit(input.node.get());
    }
    std::ranges::sort(slots_, {}, [](const Slot& slot) { return slot.node->sequence; });
    for (size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].node->position = i;
      slots_[i].last_contributor = slots_.size();
      for (const Node::Input& input : slots_[i].node->inputs) {
        if (!input.node) continue;
        std::optional<size_t>& contributor = slots_[input.node->position].last_contributor;
        contributor = std::min(contributor, std::optional(i));
      }
    }
  }

  void choose() {
    for (const Ref<Node>& target : targets_) {
      if (reaches(*target)) slots_[target->position].wanted = true;
    }
    for (Slot& slot : slots_) {
      // For backward(inputs=…), PyTorch also runs the nodes of those tensors themselves.
      slot.runs = targets_.empty() || (slot.wanted && goal_ == Goal::kFillLeaves) ||
                  std::ranges::any_of(slot.node->inputs,
                                      [&](const Node::Input& input) { return is_needed(input); });
      if (slot.runs && slot.node->kind == Node::Kind::kCopySlices)
        slots_[write_of(*slot.node).position].runs = true;
      slot.wanted |= slot.runs && (slot.node->leaf || slot.node->retained_by != nullptr);
    }
    // With one output, PyTorch runs its node and so fills a retained .grad, even if it leads to no
    // input.
    if (roots_.size() == 1 && roots_[0]->retained_by != nullptr)
      slots_[roots_[0]->position].wanted = true;
  }

  bool is_needed(const Node::Input& input) const {
    return input.node && (slots_[input.node->position].wanted || slots_[input.node->position].runs);
  }

  template <typename Visitor>
  void for_each_saved(Visitor visit) const {
    for (const Slot& slot : slots_) {
      if (!slot.runs) continue;
      for (const Node::Input& input : slot.node->inputs) {
        for (const auto& saved : input.saved) {
          if (const auto* tensor = std::get_if<Ref<SavedTensor>>(&saved)) visit(input, **tensor);
        }
      }
    }
  }

  void check() const {
    for (const Slot& slot : slots_) {
      if (slot.wanted && slot.node->leaf) check_leaf(*slot.node->leaf, goal_);
      if (slot.runs) require_derivative(*slot.node);
      if (!slot.runs || !slot.node->saved_tensors_freed) continue;
      refuse_node(
          fmt::format("this graph has been through backward already, which freed what {} saved",
                      slot.node->operation),
          "saved", *slot.node,
          "compute the forward pass again, or pass retain_graph=True the first time");
    }
    refuse_stale_tensors();
    for_each_saved([&](const Node::Input& input, const SavedTensor& saved) {
      if (is_needed(input)) saved.check_elements();
    });
  }

  // As in PyTorch, even what is saved for a gradient that nobody asked for must be unchanged, and
  // the error is about the first such tensor that its pass would meet: the latest node's.
  void refuse_stale_tensors() const {
    std::vector<const SavedTensor*> stale;
    for_each_saved([&](const Node::Input& /*input*/, const SavedTensor& saved) {
      if (saved.is_stale()) stale.push_back(&saved);
    });
    if (stale.empty()) return;
    const auto order = [](const SavedTensor* saved) {
      return std::pair(UINT64_MAX - saved->saver().sequence, saved->check_position());
    };
    std::ranges::sort(stale, {}, order);
    // Of the two parts of a sparse tensor, speak of the one that was written to.
    std::ranges::stable_partition(std::ranges::equal_range(stale, order(stale.front()), {}, order),
                                  &SavedTensor::may_be_overwritten);
    stale.erase(std::ranges::unique(stale, {}, order).begin(), stale.end());
    stale.front()->refuse(std::span(stale).subspan(1));
  }

  void propagate(const Node& node, const Tensor& grad) {
    for (const Node::Input& input : node.inputs) {
      if (!is_needed(input)) continue;
      if (input.strided && input.strided->kind == StridedEdge::Kind::kPart) {
        deliver_part(*input.node, input.strided->part, grad);
      } else if (input.strided) {
        deliver(*input.node, strided_gradient(*input.strided, grad));
      } else if (input.derivative) {
        std::vector<Operand> saved;
        for (const auto& one : input.saved) {
          const auto* tensor = std::get_if<Ref<SavedTensor>>(&one);
          saved.push_back(tensor != nullptr ? Operand((*tensor)->get())
                                            : Operand(std::get<Scalar>(one)));
        }
        if (const auto given = input.derivative({grad, input.node->shape.sizes(), saved}))
          deliver(*input.node, *given);
      } else if (!grad.is_sparse() && same(grad.sizes(), input.node->shape.sizes())) {
        deliver(*input.node, zeros(layout_like(grad.layout()), TensorOptions().like(grad)));
      } else {
        own_gradient(*input.node);
      }
    }
  }

  // A leaf takes over its gradient only if nothing else holds it (PyTorch's AccumulateGrad), so
  // count the holders once all contributions have arrived.
  void settle(const Node& node, size_t contributor) {
    Slot& slot = slots_[node.position];
    if (goal_ != Goal::kFillLeaves || !node.leaf || slot.last_contributor != contributor ||
        !slot.gradient)
      return;
    slot.last_contributor.reset();
    const State& state = state_of(*node.leaf);
    if (state.requires_grad && !state.grad)
      slot.gradient = as_first_grad(*node.leaf, *slot.gradient);
  }

  // A gradient that can be added to in place, so that each view of a tensor costs only the view's
  // size.
  const Tensor& own_gradient(const Node& node) {
    Slot& slot = slots_[node.position];
    if (!slot.owned) {
      slot.gradient = slot.gradient
                          ? clone(sparse::to_dense(*slot.gradient), MemoryFormat::kContiguous)
                          : zeros_for(node);
      slot.owned = true;
    }
    return *slot.gradient;
  }

  void deliver_part(const Node& node, const Layout& part, const Tensor& grad) {
    const std::optional<Tensor>& earlier = slots_[node.position].gradient;
    // A sum keeps the order in memory of its first term.
    const bool is_reordered = earlier && is_non_overlapping_and_dense(earlier->layout()) &&
                              !is_contiguous(earlier->layout());
    OpScope op(kViewBackward, {});
    const Tensor whole = is_reordered ? zeros_for(node) : own_gradient(node);
    add_to_part(whole, part, grad);
    op.finish(whole);
    if (is_reordered) deliver(node, whole);
  }

  void deliver(const Node& node, const Tensor& grad) { add_fitted(node, fitted(node, grad)); }

  void add_fitted(const Node& node, Tensor grad) {
    Slot& slot = slots_[node.position];
    if (!slot.gradient) {
      slot.gradient = std::move(grad);
    } else if (slot.owned || (is_private(*slot.gradient) &&
                              is_non_overlapping_and_dense(slot.gradient->layout()))) {
      add(*slot.gradient, grad, 1, Destination::in_place(*slot.gradient));
    } else {
      slot.gradient = sum_of(*slot.gradient, grad);
    }
  }

  Goal goal_;
  uint64_t number_ = ++last_pass;
  std::vector<Ref<Node>> roots_;
  std::vector<Ref<Node>> targets_;
  std::vector<Tensor> first_gradients_;
  std::vector<Slot> slots_;
};

}  // namespace

void backward(std::span<const Seed> seeds, std::span<const Tensor> inputs, bool retain_graph) {
  const Pause pause;
  Pass pass(Goal::kFillLeaves, seeds, inputs);
  for (const Tensor& input : inputs) retain_grad(input);
  pass.run();
  pass.for_each_result([](const Node& node, const Tensor& grad) {
    if (node.leaf) add_to_leaf(*node.leaf, grad);
    if (node.retained_by != nullptr) node.retained_by->replace_grad(grad);
  });
  if (!retain_graph) pass.free_saved_tensors();
}

std::vector<std::optional<Tensor>> gradients(std::span<const Seed> seeds,
                                             std::span<const Tensor> inputs, bool retain_graph,
                                             bool allow_unused) {
  if (inputs.empty()) throw RuntimeError("autograd.grad needs at least one input");
  const Pause pause;
  Pass pass(Goal::kReturnGradients, seeds, inputs);
  pass.run();
  std::vector<std::optional<Tensor>> results;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!results.emplace_back(pass.gradient_of_input(i)) && !allow_unused)
      throw RuntimeError(
          "input {} was not used to compute the outputs\nhelp: pass allow_unused=True to get None "
          "for it",
          i);
  }
  pass.for_each_result([](const Node& node, const Tensor& grad) {
    if (node.retained_by != nullptr)
      node.retained_by->replace_grad(retained_grad(*node.retained_by, grad));
  });
  if (!retain_graph) pass.free_saved_tensors();
  return results;
}

}  // namespace tsh::autograd
