#include "runtime/engine/backward.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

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
Tensor fit_to_node(const Node& node, const Tensor& grad) {
  // The derivatives of dense operations need a dense gradient, but for those that only hand it on.
  const bool hands_on = node.leaf || node.kind == Node::Kind::kForwarding;
  const bool takes_sparse = node.is_sparse || (hands_on && same(grad.sizes(), node.shape.sizes()));
  const Tensor summed = sum_to(takes_sparse ? grad : sparse::to_dense(grad), node.shape.sizes());
  const bool fits = summed.dtype() == node.dtype && summed.device() == node.device;
  return fits ? summed : to(summed, {node.dtype, node.device});
}

Tensor first_gradient(const Seed& seed) {
  const Tensor& output = seed.output;
  if (is_complex(output.dtype()) != (seed.gradient && is_complex(seed.gradient->dtype()))) {
    throw RuntimeError(
        "a tensor and the gradient that backward starts from must both be complex or both be real, "
        "but the tensor is {}\nhelp: start from a real loss, such as x.abs().sum(), or pass "
        "gradient=ones_like(x)",
        name_of(output.dtype()));
  }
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
  if (is_inexact(node.dtype)) return;
  refuse_node(
      fmt::format("no gradient can pass through a tensor of {}, which was given a history by {}",
                  name_of(node.dtype), node.operation),
      "changed", node, ".detach() what is written there, or make that tensor of floats");
}

void check_replacement(const Tensor& grad, const Tensor& other) {
  if (same(grad.sizes(), other.sizes()) && grad.dtype() == other.dtype() &&
      grad.device() == other.device())
    return;
  throw RuntimeError(
      "a hook was given a gradient of sizes {}, {} on {}, and returned one of sizes {}, {} on {}\n"
      "help: return one like the first, or None to keep that",
      tuple_text(grad.sizes()), name_of(grad.dtype()), name_of(grad.device()),
      tuple_text(other.sizes()), name_of(other.dtype()), name_of(other.device()));
}

// One walk from the outputs towards the leaves.
class Pass {
 public:
  // Without `inputs`, the gradient of every leaf is wanted. So is that of each tensor on the way
  // that retains one.
  Pass(Goal goal, std::span<const Seed> seeds, std::span<const Tensor> inputs, bool retain_graph)
      : goal_(goal), retains_graph_(retain_graph) {
    for (const Seed& seed : seeds) roots_.push_back(node_of(seed.output, "output", roots_.size()));
    for (size_t i = 0; i < seeds.size(); ++i)
      first_gradients_.push_back(fit_to_node(*roots_[i], first_gradient(seeds[i])));
    targets_ = nodes_of(inputs);
    collect_nodes();
    mark_needed_nodes();
  }

  void run() {
    if (!is_stepwise_) {
      try {
        check_graph(slots_);
      } catch (const Error&) {
        walk_until_error();
        throw;
      }
      check_elements(slots_);
    }
    walk();
  }

  void free_saved_tensors() const {
    for (const Slot& slot : slots_) {
      if (slot.runs) free_saved_by(*slot.node);
    }
  }

  std::optional<Tensor> gradient_of_input(size_t position) const {
    const Node& node = *targets_[position];
    return reaches(node) ? slot_of(node).gradient : std::nullopt;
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
    bool wanted = false;                     // Its gradient goes to a .grad, or to the caller.
    bool runs = false;                       // Some input leads to a wanted gradient.
    bool owned = false;  // `gradient` is contiguous and ours alone, so it can be added to in place.
    OptionalTensors output_gradients;  // For a Function, in place of `gradient`.
  };

  bool reaches(const Node& node) const { return positions_.contains(&node); }
  Slot& slot_of(const Node& node) { return slots_[positions_.at(&node)]; }
  const Slot& slot_of(const Node& node) const { return slots_[positions_.at(&node)]; }

  // Lists the reachable nodes by sequence number, which puts each node after its inputs.
  void collect_nodes() {
    const auto visit = [&](Node* node) {
      if (node == nullptr || !positions_.try_emplace(node).second) return;
      slots_.push_back({node});
      is_stepwise_ |= node->hooks || node->custom || (node->leaf && state_of(*node->leaf).hooks);
    };
    for (const Ref<Node>& root : roots_) visit(root.get());
    for (size_t next = 0; next < slots_.size();) {
      const Node& node = *slots_[next++].node;
      for (const Node::Input& input : node.inputs) visit(input.node.get());
    }
    std::ranges::sort(slots_, {}, [](const Slot& slot) { return slot.node->sequence; });
    for (size_t i = 0; i < slots_.size(); ++i) {
      positions_[slots_[i].node] = i;
      slots_[i].last_contributor = slots_.size();
      for (const Node::Input& input : slots_[i].node->inputs) {
        if (!input.node) continue;
        std::optional<size_t>& contributor = slot_of(*input.node).last_contributor;
        contributor = std::min(contributor, std::optional(i));
      }
    }
  }

  // Sets `wanted` and `runs`. A node comes after its inputs, so one sweep is enough.
  void mark_needed_nodes() {
    for (const Ref<Node>& target : targets_) {
      if (reaches(*target)) slot_of(*target).wanted = true;
    }
    for (Slot& slot : slots_) {
      // For backward(inputs=…), PyTorch also runs the nodes of those tensors themselves.
      slot.runs = targets_.empty() || (slot.wanted && goal_ == Goal::kFillLeaves) ||
                  std::ranges::any_of(slot.node->inputs,
                                      [&](const Node::Input& input) { return is_needed(input); });
      if (slot.runs && slot.node->kind == Node::Kind::kCopySlices)
        slot_of(write_of(*slot.node)).runs = true;
      slot.wanted |= slot.runs && (slot.node->leaf || slot.node->retained_by != nullptr);
    }
    // With one output, PyTorch runs its node and so fills a retained .grad, even if it leads to no
    // input.
    if (roots_.size() == 1 && roots_[0]->retained_by != nullptr) slot_of(*roots_[0]).wanted = true;
  }

  void walk() {
    for (size_t i = 0; i < roots_.size(); ++i) add_fitted(*roots_[i], first_gradients_[i]);
    for (const Ref<Node>& root : roots_) finish_leaf_if_complete(*root, slots_.size());
    for (size_t i = slots_.size(); i-- > 0;) {
      Slot& slot = slots_[i];
      kernels::throw_if_interrupted();
      if (slot.runs || slot.wanted) run_hooks(slot, slot.node->hooks);
      if (slot.runs && !slot.node->leaf) run_node(slot);
      if (!slot.wanted) slot.gradient.reset();
      // Copied now, so that a retained gradient does not keep a leaf from taking over its own.
      if (goal_ == Goal::kFillLeaves && slot.gradient && slot.node->retained_by != nullptr)
        slot.gradient = retained_grad(*slot.node->retained_by, *slot.gradient);
      for (const Node::Input& input : slot.node->inputs) {
        if (input.node) finish_leaf_if_complete(*input.node, i);
      }
    }
  }

  // PyTorch finds an error only when it reaches that node, and the leaves that it has finished by
  // then keep their gradients. This leaves .grad in the same state.
  void walk_until_error() {
    is_stepwise_ = true;
    try {
      walk();
    } catch (const Error&) {
      return;  // The check of the whole graph has more to say about it.
    }
  }

  bool is_needed(const Node::Input& input) const {
    if (!input.node) return false;
    const Slot& slot = slot_of(*input.node);
    return slot.wanted || slot.runs;
  }

  template <typename Visitor>
  static void for_each_saved(std::span<const Slot> slots, Visitor visit) {
    for (const Slot& slot : slots) {
      // What a Function has saved is checked only if its backward method asks for it.
      if (!slot.runs || slot.node->custom) continue;
      for (const Node::Input& input : slot.node->inputs) {
        for (const auto& saved : input.saved) {
          if (const auto* tensor = std::get_if<Ref<SavedTensor>>(&saved)) visit(input, **tensor);
        }
      }
    }
  }

  void check(std::span<const Slot> slots) const {
    check_graph(slots);
    check_elements(slots);
  }

  // The node nearest to `freed` at which a new part of the graph joins one that has been run. Null
  // if there is no new part.
  static const Node* find_junction(std::span<const Slot> slots, const Node& freed) {
    const Node* junction = nullptr;
    for (const Slot& slot : slots) {
      if (slot.node->first_pass) continue;
      for (const Node::Input& input : slot.node->inputs) {
        const Node* old = input.node.get();
        if (old == nullptr || old->leaf || old->first_pass != freed.first_pass ||
            old->sequence < freed.sequence)
          continue;
        if (junction == nullptr || old->sequence < junction->sequence) junction = old;
      }
    }
    return junction;
  }

  // Raises the errors that PyTorch raises too.
  void check_graph(std::span<const Slot> slots) const {
    for (const Slot& slot : slots) {
      if (slot.wanted && slot.node->leaf) check_leaf(*slot.node->leaf, goal_);
      if (!slot.runs || slot.node->custom) continue;
      require_derivative(*slot.node);
      if (slot.node->saved_tensors_freed)
        require_saved_tensors(*slot.node, find_junction(slots, *slot.node));
    }
    refuse_stale_tensors(slots);
  }

  void check_elements(std::span<const Slot> slots) const {
    for_each_saved(slots, [&](const Node::Input& input, const SavedTensor& saved) {
      if (is_needed(input)) saved.check_elements();
    });
  }

  // As in PyTorch, even what is saved for a gradient that nobody asked for must be unchanged, and
  // the error is about the first such tensor that its pass would meet: the latest node's.
  static void refuse_stale_tensors(std::span<const Slot> slots) {
    std::vector<const SavedTensor*> stale;
    for_each_saved(slots, [&](const Node::Input& /*input*/, const SavedTensor& saved) {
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
    bool ran_again = false;
    for_each_saved(slots, [&](const Node::Input& /*input*/, const SavedTensor& saved) {
      ran_again |= saved.is_later_run_of(*stale.front());
    });
    stale.front()->refuse(std::span(stale).subspan(1), ran_again);
  }

  void free_saved_by(Node& node) const {
    if (retains_graph_) return;
    if (!node.first_pass) node.first_pass = context.site;
    for (Node::Input& input : node.inputs)
      node.saved_tensors_freed |= !std::exchange(input.saved, {}).empty();
  }

  static void run_hooks(Slot& slot, const Ref<Hooks>& hooks) {
    if (!hooks || !slot.gradient) return;
    slot.owned = false;
    // A copy, as a hook may add or remove one.
    for (const Ref<Hook>& hook : std::vector(hooks->all)) {
      if (std::optional<Tensor> other = hook->call(*slot.gradient)) {
        check_replacement(*slot.gradient, *other);
        slot.gradient = std::move(other);
      }
    }
  }

  void run_node(Slot& slot) {
    Node& node = *slot.node;
    if (is_stepwise_) check({&slot, 1});
    if (node.custom) {
      run_function(node, std::move(slot.output_gradients));
    } else if (slot.gradient && node.kind == Node::Kind::kOutput) {
      OptionalTensors& gathered = slot_of(*node.first_piece).output_gradients;
      gathered.resize(std::max<size_t>(gathered.size(), node.piece + 1));
      std::optional<Tensor>& own = gathered[node.piece];
      own = own ? sum_of(*own, *slot.gradient) : *slot.gradient;
    } else if (slot.gradient) {
      propagate(node, *slot.gradient);
    }
    if (is_stepwise_) free_saved_by(node);
  }

  void run_function(const Node& node, OptionalTensors grads) {
    grads.resize(node.custom->output_count);
    OptionalTensors given = node.custom->call(std::move(grads));
    for (size_t i = 0; i < given.size(); ++i) {
      const std::optional<Tensor> grad = std::exchange(given[i], std::nullopt);
      if (grad && is_needed(node.inputs[i])) deliver(*node.inputs[i].node, *grad);
    }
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
  void finish_leaf_if_complete(const Node& node, size_t contributor) {
    if (!node.leaf) return;
    Slot& slot = slot_of(node);
    if (slot.last_contributor != contributor || !slot.gradient) return;
    slot.last_contributor.reset();
    const State& state = state_of(*node.leaf);
    run_hooks(slot, state.hooks);
    if (is_stepwise_) check({&slot, 1});
    if (goal_ != Goal::kFillLeaves) return;
    if (state.requires_grad && !state.grad)
      slot.gradient = as_first_grad(*node.leaf, *slot.gradient);
    if (is_stepwise_ && slot.wanted)
      add_to_leaf(*node.leaf, *std::exchange(slot.gradient, std::nullopt));
  }

  // A gradient that can be added to in place, so that each view of a tensor costs only the view's
  // size.
  const Tensor& own_gradient(const Node& node) {
    Slot& slot = slot_of(node);
    if (!slot.owned) {
      slot.gradient = slot.gradient
                          ? clone(sparse::to_dense(*slot.gradient), MemoryFormat::kContiguous)
                          : zeros_for(node);
      slot.owned = true;
    }
    return *slot.gradient;
  }

  void deliver_part(const Node& node, const Layout& part, const Tensor& grad) {
    const std::optional<Tensor>& earlier = slot_of(node).gradient;
    // A sum keeps the order in memory of its first term.
    const bool is_reordered = earlier && is_non_overlapping_and_dense(earlier->layout()) &&
                              !is_contiguous(earlier->layout());
    OpScope op(kViewBackward, {});
    const Tensor whole = is_reordered ? zeros_for(node) : own_gradient(node);
    add_to_part(whole, part, grad);
    op.finish(whole);
    if (is_reordered) deliver(node, whole);
  }

  void deliver(const Node& node, const Tensor& grad) { add_fitted(node, fit_to_node(node, grad)); }

  void add_fitted(const Node& node, Tensor grad) {
    Slot& slot = slot_of(node);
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
  bool retains_graph_;
  bool is_stepwise_ = false;  // Each node is checked only when it runs. backward.h says when.
  std::vector<Ref<Node>> roots_;
  std::vector<Ref<Node>> targets_;
  std::vector<Tensor> first_gradients_;
  std::vector<Slot> slots_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const Node*, size_t> positions_{&arena_};  // Of their slots.
};

}  // namespace

void backward(std::span<const Seed> seeds, std::span<const Tensor> inputs, bool retain_graph) {
  const Pause pause;
  Pass pass(Goal::kFillLeaves, seeds, inputs, retain_graph);
  for (const Tensor& input : inputs) retain_grad(input);
  pass.run();
  pass.for_each_result([](const Node& node, const Tensor& grad) {
    if (node.leaf) add_to_leaf(*node.leaf, grad);
    if (node.retained_by != nullptr) node.retained_by->replace_grad(grad);
  });
  pass.free_saved_tensors();
}

std::vector<std::optional<Tensor>> gradients(std::span<const Seed> seeds,
                                             std::span<const Tensor> inputs, bool retain_graph,
                                             bool allow_unused) {
  if (inputs.empty()) throw RuntimeError("autograd.grad needs at least one input");
  const Pause pause;
  Pass pass(Goal::kReturnGradients, seeds, inputs, retain_graph);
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
  pass.free_saved_tensors();
  return results;
}

}  // namespace tsh::autograd
