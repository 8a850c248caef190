#include "runtime/engine/custom_function.h"

#include <limits>

#include "runtime/base/error.h"
#include "runtime/gate/write_gate.h"
#include "runtime/geometry/view_layout.h"

namespace tsh::autograd {
namespace {

template <typename Tensors>
std::optional<size_t> position_among(const Tensors& tensors, const Tensor& wanted) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (const std::optional<Tensor>& tensor = tensors[i]; tensor && tensor->is(wanted)) return i;
  }
  return std::nullopt;
}

// An input that is returned as it is must keep its own history, so the result is a view of it.
// PyTorch calls view_as, which may give a dimension of size 1 another stride.
Tensor view_of_itself(const Tensor& input) {
  Tensor view = make_view(input, std::get<Layout>(view_layout(input.layout(), input.sizes())));
  view.impl().view_kind = ViewKind::kUnderNoGrad;
  return view;
}

Tensor without_history(const Tensor& output, bool is_input, bool is_dirty) {
  if (!requires_grad(output)) return is_input && !is_dirty ? view_of_itself(output) : output;
  if (is_input) return shallow_copy(output, Counter::kShared);
  if (!output.base()) detach_in_place(output);
  return output;
}

void rebase_dirty(const Tensor& output, Ref<Node> history, size_t output_count) {
  if (output.base() && output_count > 1) {
    throw RuntimeError(
        "a Function that writes to a view can return only that tensor\nhelp: pass it a .clone()");
  }
  check_writable(output);
  state_of(output).replace_grad(std::nullopt);
  rebase(output, std::move(history));
}

void save(Node& node, const OptionalTensors& inputs, const OptionalTensors& outputs,
          const OptionalTensors& to_save) {
  auto& saved = node.inputs.back().saved;
  for (const std::optional<Tensor>& tensor : to_save) {
    if (!tensor) {
      saved.emplace_back(Scalar());
      continue;
    }
    require_strided(*tensor, IfSparse::kLeftOut);
    const std::optional<size_t> piece =
        requires_grad(*tensor) ? position_among(outputs, *tensor) : std::nullopt;
    const Ref kept =
        make_ref<SavedTensor>(*tensor, node, piece ? Role::kResult : role_of_input(*tensor),
                              Use::kRead, static_cast<int>(saved.size()));
    kept->piece = static_cast<uint32_t>(piece.value_or(0));
    const size_t input = position_among(inputs, *tensor).value_or(SIZE_MAX);
    if (input < std::numeric_limits<uint32_t>::digits) kept->inputs = 1U << input;
    saved.emplace_back(kept);
  }
}

}  // namespace

Ref<Node> start_function(std::string_view name, const OptionalTensors& inputs) {
  const auto needs_grad = [](const std::optional<Tensor>& input) {
    return input && requires_grad(*input);
  };
  if (!is_recording() || std::ranges::none_of(inputs, needs_grad)) return {};
  std::vector<Node::Input> edges(inputs.size() + 1);
  for (size_t i = 0; i < edges.size(); ++i) {
    edges[i].is_listed = i < inputs.size() && inputs[i];
    if (edges[i].is_listed) edges[i].node = node_for_input(*inputs[i]);
  }
  Ref<Node> node = make_ref<Node>(name, std::move(edges));
  node->kind = Node::Kind::kFunction;
  return node;
}

// This follows PyTorch's _wrap_outputs.
void finish_function(const Ref<Node>& node, const OptionalTensors& inputs, OptionalTensors& outputs,
                     const FunctionMarks& marks) {
  for (const Tensor& dirty : marks.dirty) {
    count_write(dirty);
    if (!position_among(outputs, dirty))
      throw RuntimeError(
          "a tensor that is marked dirty must be returned\nhelp: add it to what forward returns");
  }
  std::vector<Tensor> differentiable;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]) continue;
    Tensor& output = *outputs[i];
    const bool is_input = position_among(inputs, output).has_value();
    const bool is_dirty = position_among(marks.dirty, output).has_value();
    if (!node || !is_inexact(output.dtype()) || position_among(marks.non_differentiable, output)) {
      output = without_history(output, is_input, is_dirty);
    } else if (is_dirty) {
      rebase_dirty(differentiable.emplace_back(output), output_node(node, static_cast<int64_t>(i)),
                   outputs.size());
    } else {
      if (is_input) output = view_of_itself(output);
      set_grad_fn(differentiable.emplace_back(output), output_node(node, static_cast<int64_t>(i)));
    }
    if (output.base() && !(is_input && is_dirty)) output.impl().view_kind = ViewKind::kInFunction;
  }
  for (const Tensor& output : differentiable) {
    if (output.base() && differentiable.size() > 1) output.impl().view_kind = ViewKind::kOneOfMany;
  }
  if (node) save(*node, inputs, outputs, marks.to_save);
}

OptionalTensors saved_by_function(const Node& node) {
  require_saved_tensors(node);
  OptionalTensors tensors;
  for (const auto& saved : node.inputs.back().saved) {
    const auto* tensor = std::get_if<Ref<SavedTensor>>(&saved);
    tensors.push_back(tensor != nullptr ? std::optional((*tensor)->unpack()) : std::nullopt);
  }
  return tensors;
}

}  // namespace tsh::autograd
