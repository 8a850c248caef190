#include "runtime/graph/node.h"

#include "runtime/base/error.h"
#include "runtime/core/context.h"
#include "runtime/core/facts.h"

namespace tsh::autograd {
namespace {

uint64_t last_sequence = 0;

Fact made_at(const Tensor& tensor) {
  return fact_from("it comes", "made", tensor.provenance().facts.site);
}

enum class Event : uint8_t { kWrite, kUseAfterWrite };

// After a write, a view's node is made anew from its base. PyTorch's handle_view_on_rebase refuses
// that for some kinds of view.
void refuse_special_view(const Tensor& view, Event event) {
  const auto refuse = [&](std::string_view which, std::string advice) {
    const bool written = event == Event::kWrite;
    std::vector<Fact> facts = {
        fmt::format("autograd cannot follow {} a view {}",
                    written ? "an in-place write to" : "a write to the base of", which),
        made_at(view)};
    if (!written) facts.push_back(writer_fact("changed by", view.impl().counter->last_writer));
    throw RuntimeError(Diagnostic(std::move(facts), std::move(advice)));
  };
  if (view.impl().base->sparse) refuse("of a sparse tensor", "take a .clone() of it instead");
  if (view.impl().view_kind == ViewKind::kUnderNoGrad) {
    refuse("that was made under no_grad",
           "make the view, its uses and the write on the same side of no_grad, or .detach() it");
  }
  if (view.impl().view_kind == ViewKind::kInFunction) {
    refuse("that an autograd.Function returned, or a module that has a backward hook",
           ".clone() that result, or do not write in place");
  }
  if (view.impl().view_kind == ViewKind::kOneOfMany) {
    refuse("that was made together with others, as by split, chunk, unbind or iteration",
           "take it with an index, a slice, narrow or tensor_split instead, or .clone() it");
  }
}

[[noreturn]] void refuse_outdated_view(const Tensor& view) {
  throw RuntimeError(Diagnostic(
      {fmt::format("{} cannot write in place to a view that PyTorch mistakes for a leaf that "
                   "requires grad",
                   context.operation.name),
       made_at(view),
       writer_fact("its base had no history then, and has one since",
                   view.impl().counter->last_writer)},
      "take the view again after that write; for view[:] += y, write view += y"));
}

Node::Input strided_input(Ref<Node> node, StridedEdge edge) {
  return {.node = std::move(node), .strided = std::make_unique<StridedEdge>(std::move(edge))};
}

template <typename... Inputs>
Ref<Node> make_node(std::string_view name, Inputs... inputs) {
  std::vector<Node::Input> all;
  (all.push_back(std::move(inputs)), ...);
  return make_ref<Node>(name, std::move(all));
}

StridedEdge edge_between(StridedEdge::Kind kind, const Tensor& view, const Tensor& base) {
  return {kind, view.layout(), base.layout(), Reading::of(view), Reading::of(base)};
}

// Leads from a view straight to its base, past the views between them.
Ref<Node> node_from_base(const Tensor& view, const Tensor& base) {
  const Layout& whole = base.layout();
  const Layout& seen = view.layout();
  StridedEdge edge =
      is_contiguous(whole) && lies_within(seen, whole) && Reading::of(view) == Reading::of(base)
          ? StridedEdge{StridedEdge::Kind::kPart, {seen, seen.offset - whole.offset}}
          : edge_between(StridedEdge::Kind::kAsStrided, view, base);
  Ref<Node> node =
      make_node("AsStridedBackward0", strided_input(node_for_input(base), std::move(edge)));
  node->copy_metadata_of(view);
  if (const State* state = state_if_any(view);
      state != nullptr && state->grad_fn && state->grad_fn->is_replayed) {
    node->name = state->grad_fn->name;
    node->is_replayed = true;
  }
  return node;
}

}  // namespace

Node::Node(std::string_view node_name, std::vector<Input> node_inputs)
    : name(node_name), sequence(++last_sequence), inputs(std::move(node_inputs)) {}

Node::~Node() {
  if (leaf && state_of(*leaf).accumulator == this) state_of(*leaf).accumulator = nullptr;
}

void Node::copy_metadata_of(const Tensor& tensor) {
  shape = tensor.layout();
  dtype = tensor.dtype();
  device = tensor.device();
  is_sparse = tensor.is_sparse();
}

State::~State() {
  if (changes) changes->tensor = nullptr;
  if (grad_fn && grad_fn->retained_by == this) grad_fn->retained_by = nullptr;
}

State& state_of(const Tensor& tensor) {
  if (!tensor.impl().autograd) {
    note_change(tensor.impl().provenance.step_if_built());
    tensor.impl().autograd = make_ref<State>();
  }
  return *state_if_any(tensor);
}

void set_grad_fn(const Tensor& tensor, Ref<Node> node) {
  State& state = state_of(tensor);
  if (state.grad_fn && state.grad_fn->retained_by == &state) state.grad_fn->retained_by = nullptr;
  if (node) {
    node->copy_metadata_of(tensor);
    if (state.retains_grad) node->retained_by = &state;
  }
  state.grad_fn = std::move(node);
  tensor.impl().view_version = static_cast<uint32_t>(tensor.version());
}

Node* grad_fn(const Tensor& tensor) {
  const State* state = state_if_any(tensor);
  Node* known = state != nullptr ? state->grad_fn.get() : nullptr;
  const std::optional<Tensor> base = tensor.base();
  if (!base || (known == nullptr && !requires_grad(*base))) return known;
  if (tensor.impl().view_version == static_cast<uint32_t>(tensor.version())) return known;

  refuse_special_view(tensor, Event::kUseAfterWrite);
  set_grad_fn(tensor, node_from_base(tensor, *base));
  return state_of(tensor).grad_fn.get();
}

Ref<Node> gradient_node(const Tensor& tensor) {
  if (Node* node = grad_fn(tensor)) return Ref(node);
  State* state = state_if_any(tensor);
  if (state == nullptr || !state->requires_grad) return {};
  if (const Node* known = state->accumulator;
      known != nullptr && known->dtype == tensor.dtype() && known->device == tensor.device()) {
    return Ref(state->accumulator);
  }
  Ref<Node> node = make_node("AccumulateGrad");
  node->copy_metadata_of(tensor);
  node->leaf = tensor;
  state->accumulator = node.get();
  return node;
}

Ref<Node> node_for_input(const Tensor& tensor) {
  Ref<Node> node = gradient_node(tensor);
  if (!node || same(node->shape.sizes(), tensor.sizes())) return node;
  node = make_node("AliasBackward0", Node::Input{std::move(node), pass_through});
  node->copy_metadata_of(tensor);
  return node;
}

void require_saved_tensors(const Node& node, const Node* junction) {
  if (!node.saved_tensors_freed) return;
  std::vector<Fact> facts = {
      fact_on(fmt::format("this graph has been through backward already, which freed what {} saved",
                          node.operation),
              "saved", node.site, node.callers),
      fact_on("that backward was", "freed", node.first_pass.value_or(Site()))};
  if (junction == nullptr)
    throw RuntimeError(
        Diagnostic(std::move(facts),
                   "compute the forward pass again, or pass retain_graph=True the first time"));
  facts.push_back(fact_from("both graphs go through the tensor", "shared", junction->site));
  throw RuntimeError(Diagnostic(std::move(facts),
                                "if only one backward should reach further back, give the other "
                                "graph a .detach() of that tensor; "
                                "if both should, pass retain_graph=True the first time"));
}

Ref<Node> output_node(const Ref<Node>& function, int64_t piece) {
  Ref<Node> node = make_node(function->name, Node::Input{function});
  node->kind = Node::Kind::kOutput;
  node->first_piece = function;
  node->piece = piece;
  return node;
}

std::vector<Node*> next_nodes(const Node& node) {
  std::vector<Node*> nodes;
  std::span<const Node::Input> inputs = node.inputs;
  if (node.kind == Node::Kind::kCopySlices) {
    nodes.push_back(inputs[0].node.get());
    inputs = std::span(write_of(node).inputs).subspan(1);
  }
  for (const Node::Input& input : inputs) {
    if (input.is_listed) nodes.push_back(input.node.get());
  }
  return nodes;
}

void set_requires_grad(const Tensor& tensor, bool wanted) {
  if (!passes_for_leaf(tensor)) {
    throw RuntimeError(
        "requires_grad can be changed only on a leaf, but this tensor was made by {}\nhelp: use "
        "x.detach() for one without history",
        state_of(tensor).grad_fn->operation);
  }
  if (wanted && !is_inexact(tensor.dtype())) {
    throw RuntimeError("only floats can require a gradient, not {}\nhelp: convert with .float()",
                       name_of(tensor.dtype()));
  }
  if (wanted && tensor.is_inference() && !context.inference_mode)
    refuse_inference_tensor(tensor, "be given requires_grad");
  if (wanted || state_if_any(tensor) != nullptr) state_of(tensor).requires_grad = wanted;
}

void set_grad(const Tensor& tensor, std::optional<Tensor> grad) {
  if (grad && grad->is(tensor))
    throw RuntimeError("a tensor cannot be its own gradient\nhelp: assign a .clone()");
  if (grad && tensor.is_sparse() && !grad->is_sparse())
    throw RuntimeError(
        "a sparse tensor cannot be given a dense gradient\nhelp: convert with .to_sparse()");
  if (grad && (!same(grad->sizes(), tensor.sizes()) || grad->dtype() != tensor.dtype() ||
               grad->device() != tensor.device())) {
    throw RuntimeError(
        "a tensor of sizes {}, {} on {} cannot have a gradient of sizes {}, {} on {}; all three "
        "must match",
        tuple_text(tensor.sizes()), name_of(tensor.dtype()), name_of(tensor.device()),
        tuple_text(grad->sizes()), name_of(grad->dtype()), name_of(grad->device()));
  }
  state_of(tensor).replace_grad(std::move(grad));
}

void retain_grad(const Tensor& tensor) {
  if (!requires_grad(tensor))
    throw RuntimeError(
        "this tensor requires no gradient, so there is none to retain\nhelp: call requires_grad_() "
        "on its source");
  if (passes_for_leaf(tensor)) return;
  Node* node = grad_fn(tensor);
  node->retained_by = &state_of(tensor);
  node->retained_by->retains_grad = true;
}

Hooks& hooks_of(const Tensor& tensor) {
  if (!requires_grad(tensor)) {
    throw RuntimeError(
        "this tensor requires no gradient, so a hook would never run\nhelp: call requires_grad_() "
        "on its source");
  }
  Node* node = grad_fn(tensor);
  Ref<Hooks>& hooks = node != nullptr ? node->hooks : state_of(tensor).hooks;
  if (!hooks) hooks = make_ref<Hooks>();
  return *hooks;
}

std::string state_text(const Tensor& tensor) {
  if (!requires_grad(tensor)) return "";
  try {
    const Node* node = grad_fn(tensor);
    return node != nullptr ? fmt::format("grad_fn=<{}>", node->name) : "requires_grad=True";
  } catch (const RuntimeError&) {
    return "grad_fn=<Invalid>";
  }
}

void detach_in_place(const Tensor& tensor) {
  const State* state = state_if_any(tensor);
  if (state == nullptr) return;
  if (state->grad_fn && state->changes) {
    ++state->changes->detachments;
    state->changes->detached_at = context.site;
  }
  set_grad_fn(tensor, {});
  state_of(tensor).requires_grad = false;
}

void check_writable(const Tensor& tensor) {
  const std::optional<Tensor> base = tensor.base();
  if (base) refuse_special_view(tensor, Event::kWrite);
  if (!requires_grad(tensor)) return;
  if (!is_leaf(base.value_or(tensor))) {
    if (passes_for_leaf(tensor)) refuse_outdated_view(tensor);
    return;
  }
  const bool itself = is_leaf(tensor);
  throw RuntimeError(
      Diagnostic({fmt::format("{} cannot write in place to {} leaf that requires grad",
                              context.operation.name, itself ? "a" : "a view of a"),
                  made_at(itself ? tensor : *base)},
                 "to update or initialise a parameter, write under `with torch.no_grad():`; else "
                 "write to a .clone()"));
}

// A write through a view gives its base a CopySlices node. That sends the gradient of the view's
// elements to the write's node, and the rest to the base's earlier history.
void rebase(const Tensor& tensor, Ref<Node> node) {
  const std::optional<Tensor> base = tensor.base();
  if (!base) return set_grad_fn(tensor, std::move(node));
  node->copy_metadata_of(tensor);
  if (Ref<Node>& before = node->inputs[0].node; before && node->kind != Node::Kind::kOutput)
    before = node_from_base(tensor, *base);
  node->sequence = ++last_sequence;
  Node::Input rest =
      strided_input(gradient_node(*base), edge_between(StridedEdge::Kind::kOutside, tensor, *base));
  Node::Input written =
      strided_input(std::move(node), edge_between(StridedEdge::Kind::kInside, tensor, *base));
  written.saved.emplace_back(Scalar());  // As in PyTorch, a second pass needs retain_graph.
  Ref<Node> copy_slices = make_node("CopySlices", std::move(rest), std::move(written));
  copy_slices->kind = Node::Kind::kCopySlices;
  set_grad_fn(*base, std::move(copy_slices));
  set_grad_fn(tensor, node_from_base(tensor, *base));
}

}  // namespace tsh::autograd
