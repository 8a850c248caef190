#pragma once

// The graph that backward walks, and each tensor's place in it.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/core/operand.h"
#include "runtime/graph/callbacks.h"
#include "runtime/graph/saved_tensor.h"

namespace tsh::autograd {

// Stops the recording while it lives: inside an operation that has its own derivative, and during a
// backward pass. Unlike no_grad, it does not mark the views that are made meanwhile.
class Pause {
 public:
  Pause() : was_paused_(std::exchange(context.recording_paused, true)) {}
  ~Pause() { context.recording_paused = was_paused_; }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  bool was_paused_;
};

inline bool is_recording() {
  return context.grad_enabled && !context.recording_paused && !context.inference_mode;
}

// What a derivative is given.
struct Backward {
  const Tensor& grad;  // Of the operation's result.
  IntSpan sizes;       // Of the input whose gradient is wanted.
  std::span<const Operand> saved;

  const Tensor& operator[](size_t position) const { return saved[position].tensor(); }
};

// Gives one input's gradient, in ordinary operations. The engine sums what was broadcast, and
// converts the dtype and the device. No gradient differs from a zero one: it leaves .grad None.
using Derivative = std::function<std::optional<Tensor>(const Backward&)>;

// How a tensor reads the floats of its storage: one by one or in pairs, and with which signs.
struct Reading {
  static Reading of(const Tensor& tensor) { return {is_complex(tensor.dtype()), tensor.signs()}; }
  bool operator==(const Reading&) const = default;

  bool in_pairs = false;
  Signs signs;
};

// For an edge between two layouts of one storage. The engine works out the gradient.
struct StridedEdge {
  enum class Kind : uint8_t {
    kPart,       // `part` is where a view's elements would lie in a contiguous input.
    kAsStrided,  // The input is laid out as `whole`, and the result as `part`.
    kOutside,    // The result is laid out as `whole`, and has the input's elements outside `part`.
    kInside,     // The same, but inside `part`, which is the input's layout.
  };

  Kind kind;
  Layout part;
  Layout whole;
  // They differ only between a base and a view such as x.real or x.conj(), and never for kPart.
  Reading part_reading{};
  Reading whole_reading{};
};

struct State;

// Receives the gradient of one tensor, and passes it on to those that the tensor was made from.
struct Node final : RefCounted {
  struct Input {
    Ref<Node> node;         // Null if that input needs no gradient.
    Derivative derivative;  // With neither this nor `strided`, the gradient is zero.
    std::unique_ptr<StridedEdge> strided;
    std::vector<std::variant<Scalar, Ref<SavedTensor>>> saved;
    bool is_listed = true;  // Whether next_functions has an entry for it, which may be None.
  };

  enum class Kind : uint8_t {
    kOrdinary,
    kForwarding,    // Hands its gradient on as it is, so it can take a sparse one.
    kNoDerivative,  // PyTorch records the operation, but cannot differentiate it.
    kWatched,       // Stands for a graph that PyTorch holds, of which it has the saved tensors.
    kCopySlices,    // A base after a write through a view. Input 1 is that write's own node.
    kFunction,      // A call of an autograd.Function. A further, last input has what it saved.
    kOutput,        // Result number `piece` of the kFunction that is its only input.
  };

  Node(std::string_view node_name, std::vector<Input> node_inputs);
  ~Node() override;
  // Notes the sizes, dtype and device that a gradient for this node must have.
  void copy_metadata_of(const Tensor& tensor);

  std::string_view name;  // PyTorch's.
  Kind kind = Kind::kOrdinary;
  Site site = context.site;
  Callers callers = context.callers;
  std::string_view operation = context.operation.name;
  uint64_t sequence;  // Greater than those of its inputs.
  std::vector<Input> inputs;
  std::optional<Site> first_pass;    // The first backward without retain_graph that ran it.
  bool saved_tensors_freed = false;  // By such a pass.

  // Of the tensor whose gradient it receives.
  SizesAndStrides shape;
  Dtype dtype = Dtype::kFloat32;
  Device device = Device::kCpu;
  bool is_sparse = false;
  // After a write, PyTorch takes such a view from its base by the same operation, not by
  // as_strided.
  bool is_replayed = false;

  std::optional<Tensor> leaf;    // For AccumulateGrad.
  State* retained_by = nullptr;  // After retain_grad().

  // PyTorch has one node for all the pieces of a split. The first piece's stands for it.
  Ref<Node> first_piece;
  int64_t piece = 0;

  Ref<Hooks> hooks;
  Ref<CustomBackward> custom;  // For kFunction.
};

// PyTorch keeps the write's own node inside CopySlices, so the two run as one, and show as one.
inline const Node& write_of(const Node& copy_slices) { return *copy_slices.inputs[1].node; }

// Made only for a tensor that has to do with autograd.
struct State final : RefCounted {
  ~State() override;
  void replace_grad(std::optional<Tensor> other) {
    note_change(this);
    grad = std::move(other);
  }

  Ref<Node> grad_fn;
  Node* accumulator = nullptr;  // Lives as long as some graph leads to this leaf.
  std::optional<Tensor> grad;
  Ref<Hooks> hooks;            // Of a leaf. Those of another tensor stay with the node that it had.
  Ref<InputChanges> changes;   // Once it has been saved as an input.
  bool requires_grad = false;  // As set on a leaf.
  bool retains_grad = false;
  bool is_parameter = false;
};

inline State* state_if_any(const Tensor& tensor) {
  return static_cast<State*>(tensor.impl().autograd.get());
}
State& state_of(const Tensor& tensor);

// True as well for any view of a tensor that does.
inline bool requires_grad(const Tensor& tensor) {
  const auto tracks = [](const TensorImpl& impl) {
    const auto* state = static_cast<const State*>(impl.autograd.get());
    return state != nullptr && (state->requires_grad || state->grad_fn);
  };
  return tracks(tensor.impl()) || (tensor.impl().base && tracks(*tensor.impl().base));
}

// For an input that may be a number.
inline bool is_tracked(const Tensor* input) { return input != nullptr && requires_grad(*input); }

// The derivative of an operation that passes its input on unchanged.
inline Tensor pass_through(const Backward& b) { return b.grad; }

inline bool is_parameter(const Tensor& tensor) {
  return state_if_any(tensor) != nullptr && state_if_any(tensor)->is_parameter;
}

// Null for a leaf. After a write, a view's is derived anew from its base, which may be refused.
Node* grad_fn(const Tensor& tensor);
inline bool is_leaf(const Tensor& tensor) { return grad_fn(tensor) == nullptr; }
// As is_leaf, but without bringing a view up to date. PyTorch's own checks ask in this way, so a
// view passes for a leaf until it is first used after its base was given a history.
inline bool passes_for_leaf(const Tensor& tensor) {
  return state_if_any(tensor) == nullptr || !state_if_any(tensor)->grad_fn;
}
// Where the tensor's gradient goes: its grad_fn, a leaf's accumulator, or nowhere.
Ref<Node> gradient_node(const Tensor& tensor);

// Refuses a node whose saved tensors a pass has freed. `junction`, if known, is the node at which
// the present graph joins the one of that pass.
void require_saved_tensors(const Node& node, const Node* junction = nullptr);
// The nodes of next_functions.
std::vector<Node*> next_nodes(const Node& node);

void set_requires_grad(const Tensor& tensor, bool wanted);
void set_grad(const Tensor& tensor, std::optional<Tensor> grad);
void retain_grad(const Tensor& tensor);
Hooks& hooks_of(const Tensor& tensor);  // To add one to.
// "grad_fn=<MulBackward0>" or "requires_grad=True", as print shows it; or empty.
std::string state_text(const Tensor& tensor);
void detach_in_place(const Tensor& tensor);

// For the recorder.
// As gradient_node, but with the sizes that the tensor has now. If .data or a change under no_grad
// gave it others, backward finds that they do not fit, as PyTorch's does.
Ref<Node> node_for_input(const Tensor& tensor);
void set_grad_fn(const Tensor& tensor, Ref<Node> node);
Ref<Node> output_node(const Ref<Node>& function, int64_t piece);
// Refuses to write to `tensor` while recording, if that would lose or falsify history.
void check_writable(const Tensor& tensor);
// `tensor` was written in place, and `node` describes it now. A view's base is rebased on that.
void rebase(const Tensor& tensor, Ref<Node> node);

}  // namespace tsh::autograd
