#include "interp/library/torch/autograd_module.h"

#include <map>

#include "interp/values/left_out.h"
#include "interp/values/proxy.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/engine/backward.h"
#include "runtime/graph/node.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {
namespace {

using autograd::Node;

// A node has at most one at a time, so that `is` tells whether a grad_fn has changed.
struct NodeObject final : Proxy {
  explicit NodeObject(Ref<Node> of) : node(std::move(of)) { live()[node.get()] = this; }
  ~NodeObject() override { live().erase(node.get()); }
  const Type& type() const override;
  std::optional<Subject> subject() const override { return Subject{node.get(), node->sequence}; }

  static std::map<const Node*, NodeObject*>& live() {
    static auto& objects = *new std::map<const Node*, NodeObject*>();
    return objects;
  }

  const Ref<Node> node;
};

Value node_value(Node* node) {
  if (node == nullptr) return Value::none();
  if (node->first_piece) node = node->first_piece.get();
  const auto known = NodeObject::live().find(node);
  return known != NodeObject::live().end() ? Ref(known->second) : make_ref<NodeObject>(Ref(node));
}

// As in PyTorch, each kind of node is a class of its name.
struct NodeType final : Type {
  explicit NodeType(std::string_view name) : Type(name) {
    add_methods({{"name", "self", [](const Bound& args) {
                    const std::string_view own = node_in(args[0]).name;
                    const bool handwritten = own == "AccumulateGrad" || own.starts_with("Copy");
                    return make_str(
                        fmt::format("{}{}", handwritten ? "torch::autograd::" : "", own));
                  }}});
  }

  static Node& node_in(const Value& self) { return *self.as<NodeObject>().node; }

  uint64_t hash(const Value& self) const override { return node_in(self).sequence; }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (&type_of(left) != &type_of(right)) return {};
    return equality_result(op, &node_in(left) == &node_in(right));
  }
  Value get_property(const Value& self, Symbol name) const override {
    const Node& node = node_in(self);
    if (name.text() == "variable" && node.leaf) return to_value(node.leaf);
    if (name.text() != "next_functions") return {};
    std::vector<Value> edges;
    for (Node* next : autograd::next_nodes(node))
      edges.push_back(
          make_tuple({node_value(next), Value::integer(next != nullptr ? next->piece : 0)}));
    return make_tuple(std::move(edges));
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"next_functions"};
  }
  Value shallow_copy(const Value& /*self*/) const override {
    throw TypeError("{} is a node of the graph, which cannot be copied", name());
  }
  std::string why_left_out(const Value& self, Symbol name) const override {
    return is_among(name.text(),
                    "_saved_* _raw_saved_* _sequence_nr metadata register_* requires_grad")
               ? "tensorsh leaves out this part of autograd"
               : Type::why_left_out(self, name);
  }
};

const Type& NodeObject::type() const {
  static auto& types = *new std::map<std::string_view, const Type*>();
  const Type*& type = types[node->name];
  if (type == nullptr) type = &make_immortal<NodeType>(node->name);
  return *type;
}

// What no_grad(), enable_grad() and set_grad_enabled(flag) give to a `with` statement.
struct ModeSwitch final : Object {
  ModeSwitch(const Type& of, bool enables) : own_type(of), wanted(enables) {}
  const Type& type() const override { return own_type; }

  const Type& own_type;
  bool wanted;
  bool before = context.grad_enabled;
};

struct ModeSwitchType : Type {
  using Type::Type;

  void exit(const Value& self) const override {
    context.grad_enabled = self.as<ModeSwitch>().before;
  }
};

template <bool Enables>
struct FixedModeType final : ModeSwitchType {
  FixedModeType() : ModeSwitchType(Enables ? "torch.enable_grad" : "torch.no_grad") {
    set_constructor("", [](const Bound&) -> Value {
      return make_ref<ModeSwitch>(the_type<FixedModeType>(), Enables);
    });
  }
  Value enter(const Value& self) const override {
    self.as<ModeSwitch>().before = std::exchange(context.grad_enabled, Enables);
    return Value::none();
  }
};

using NoGradType = FixedModeType<false>;
using EnableGradType = FixedModeType<true>;

// This one switches as soon as it is called, so that it also works without `with`.
struct SetGradEnabledType final : ModeSwitchType {
  SetGradEnabledType() : ModeSwitchType("torch.set_grad_enabled") {
    set_constructor("mode", [](const Bound& args) -> Value {
      if (!args[0].is(Kind::kBool)) {
        throw TypeError("set_grad_enabled() needs True or False, but got {}", type_name(args[0]));
      }
      auto mode = make_ref<ModeSwitch>(the_type<SetGradEnabledType>(), args[0].as_int() != 0);
      context.grad_enabled = mode->wanted;
      return mode;
    });
  }
  Value enter(const Value& self) const override {
    context.grad_enabled = self.as<ModeSwitch>().wanted;
    return Value::none();
  }
};

// A leaf on the storage of `data`.
Tensor leaf_on(std::string_view maker, const Value& data, const Value& requires_grad) {
  if (!is_tensor(data) && !data.is_none())
    throw TypeError("{}() needs a tensor, but got {}\nhelp: wrap it in tensor(…)", maker,
                    type_name(data));
  begin_operation(maker);
  Tensor leaf = data.is_none() ? zeros(contiguous_layout(DimVector{0}))
                               : shallow_copy(as_tensor(data), Counter::kShared);
  autograd::set_requires_grad(leaf, truthy(requires_grad));
  return leaf;
}

struct ParameterType final : Type {
  ParameterType() : Type("torch.nn.parameter.Parameter", &tensor_type()) {
    set_constructor("data=None, requires_grad=True", [](const Bound& args) {
      Tensor leaf = leaf_on("Parameter", args[0], args[1]);
      autograd::state_of(leaf).is_parameter = true;
      return to_value(std::move(leaf));
    });
  }
  bool is_instance(const Value& value) const override {
    return is_tensor(value) && autograd::is_parameter(as_tensor(value));
  }
};

// Every tensor is one. `volatile` has long been ignored.
struct VariableType final : Type {
  VariableType() : Type("torch.autograd.variable.Variable") {
    set_constructor("data=None, requires_grad=False, volatile=False", [](const Bound& args) {
      return to_value(leaf_on("Variable", args[0], args[1]));
    });
  }
  bool is_instance(const Value& value) const override { return is_tensor(value); }
};

// None stands for no tensor.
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

Value grad_fn_of(const Tensor& tensor) { return node_value(autograd::grad_fn(tensor)); }

const Type& parameter_type() { return the_type<ParameterType>(); }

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
  autograd->define("Variable", Value(the_type<VariableType>()));
  for (const Type* type : std::initializer_list<const Type*>{
           &the_type<NoGradType>(), &the_type<EnableGradType>(), &the_type<SetGradEnabledType>()}) {
    torch.define(type->name(), Value(*type));
    autograd->define(type->name(), Value(*type));
  }
  const Ref<Module> nn = make_ref<Module>("torch.nn");
  const Ref<Module> parameter = make_ref<Module>("torch.nn.parameter");
  for (const Ref<Module>& module : {nn, parameter})
    module->define("Parameter", Value(parameter_type()));
  nn->define("parameter", parameter);
  torch.define("autograd", autograd);
  torch.define("nn", nn);
}

}  // namespace tsh::interp
