#include "interp/library/torch/autograd_module.h"

#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/engine/backward.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {
namespace {

// One tensor, a sequence of tensors and Nones, or None for an empty sequence.
std::vector<std::optional<Tensor>> tensors_in(const Value& given, std::string_view role) {
  std::vector<std::optional<Tensor>> tensors;
  if (given.is_none()) return tensors;
  for (const Value& item : is_tensor(given) ? std::vector{given} : collect(given)) {
    if (!is_tensor(item) && !item.is_none())
      throw TypeError("{} must be tensors, but one is {}", role, type_name(item));
    tensors.push_back(item.is_none() ? std::nullopt : std::optional(as_tensor(item)));
  }
  return tensors;
}

std::vector<Tensor> required_tensors_in(const Value& given, std::string_view role) {
  std::vector<Tensor> tensors;
  for (const std::optional<Tensor>& tensor : tensors_in(given, role)) {
    if (!tensor) throw TypeError("{} must be tensors, but one is None", role);
    tensors.push_back(*tensor);
  }
  return tensors;
}

std::vector<autograd::Seed> seeds_of(const Value& outputs, const Value& gradients,
                                     bool create_graph) {
  if (create_graph)
    throw MissingFeature<>("tensorsh leaves out create_graph: it has first derivatives only");
  const std::vector<Tensor> tensors = required_tensors_in(outputs, "the outputs");
  std::vector<std::optional<Tensor>> given = tensors_in(gradients, "the gradients");
  if (gradients.is_none()) given.resize(tensors.size());
  if (given.size() != tensors.size())
    throw RuntimeError("got {} gradients for {} outputs\nhelp: give one for each", given.size(),
                       tensors.size());
  std::vector<autograd::Seed> seeds;
  for (size_t i = 0; i < tensors.size(); ++i) seeds.push_back({tensors[i], given[i]});
  return seeds;
}

Value backward_function(const Bound& args) {
  begin_operation("backward");
  run_backward(args[0], args[1], truthy(args[2]), truthy(args[3]), args[4]);
  return Value::none();
}

Value grad_function(const Bound& args) {
  const std::vector<Tensor> inputs = required_tensors_in(args[1], "the inputs");
  const std::vector<autograd::Seed> seeds = seeds_of(args[0], args[2], truthy(args[4]));
  const bool materialize = truthy(args[7]);
  begin_operation("autograd.grad");
  const auto gradients =
      autograd::gradients(seeds, inputs, truthy(args[3]), truthy(args[6]) || materialize);
  std::vector<Value> results;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool makes_zeros = materialize && !gradients[i];
    results.push_back(makes_zeros ? to_value(zeros(layout_like(inputs[i].layout()),
                                                   TensorOptions().like(inputs[i])))
                                  : to_value(gradients[i]));
  }
  return make_tuple(std::move(results));
}

}  // namespace

void run_backward(const Value& outputs, const Value& gradients, std::optional<bool> retain_graph,
                  bool create_graph, const Value& inputs) {
  const std::vector<Tensor> targets = required_tensors_in(inputs, "the inputs");
  if (targets.empty() && !inputs.is_none())
    throw RuntimeError("inputs= is empty\nhelp: leave it out to reach every leaf");
  autograd::backward(seeds_of(outputs, gradients, create_graph), targets,
                     retain_graph.value_or(false));
}

void define_autograd(Module& torch) {
  const Ref<Module> autograd = make_ref<Module>("torch.autograd");
  autograd->define_functions({
      {"backward", "tensors, grad_tensors=None, retain_graph=None, create_graph=False, inputs=None",
       backward_function},
      {"grad",
       "outputs, inputs, grad_outputs=None, retain_graph=None, create_graph=False, "
       "only_inputs=True, allow_unused=None, *, materialize_grads=False",
       grad_function},
  });
  define_leaf_classes(torch, *autograd);
  define_grad_modes(torch);
  define_grad_modes(*autograd);
  torch.define("autograd", autograd);
}

}  // namespace tsh::interp
