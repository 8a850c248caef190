// nn.Parameter, nn.Buffer and autograd.Variable: the classes that make a leaf on another tensor's
// storage.

#include "interp/library/torch/autograd_module.h"
#include "interp/library/torch/torch.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"
#include "runtime/graph/node.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {
namespace {

Tensor leaf_on(std::string_view class_name, const Value& data, const Value& requires_grad) {
  refuse_if_opaque(data);
  if (!is_tensor(data) && !data.is_none())
    throw TypeError("{}() needs a tensor, but got {}\nhelp: wrap it in tensor(…)", class_name,
                    type_name(data));
  begin_operation(class_name);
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

// A plain tensor with a mark, by which a module registers it as a buffer when it is assigned.
struct BufferType final : Type {
  BufferType() : Type("torch.nn.parameter.Buffer", &tensor_type()) {
    set_constructor("data=None, *, persistent=True", [](const Bound& args) {
      const bool tracked = is_tensor(args[0]) && autograd::requires_grad(as_tensor(args[0]));
      Value buffer = to_value(leaf_on("Buffer", args[0], Value::boolean(tracked)));
      set_attribute(buffer, Symbol("persistent"), args[1]);
      set_attribute(buffer, Symbol(kMark), Value::boolean(true));
      return buffer;
    });
  }
  bool is_instance(const Value& value) const override {
    return is_tensor(value) && find_attribute(value, Symbol(kMark)).present();
  }

  static constexpr std::string_view kMark = "_is_buffer";
};

// As in PyTorch, every tensor is an instance of Variable, and `volatile` is ignored.
struct VariableType final : Type {
  VariableType() : Type("torch.autograd.variable.Variable") {
    set_constructor("data=None, requires_grad=False, volatile=False", [](const Bound& args) {
      return to_value(leaf_on("Variable", args[0], args[1]));
    });
  }
  bool is_instance(const Value& value) const override { return is_tensor(value); }
};

}  // namespace

const Type& parameter_type() { return the_type<ParameterType>(); }

void define_leaf_classes(Module& torch, Module& autograd) {
  autograd.define("Variable", Value(the_type<VariableType>()));
  const Ref<Module> nn = make_ref<Module>("torch.nn");
  const Ref<Module> parameter = make_ref<Module>("torch.nn.parameter");
  for (const Ref<Module>& module : {nn, parameter}) {
    module->define("Parameter", Value(parameter_type()));
    module->define("Buffer", Value(the_type<BufferType>()));
  }
  nn->define("parameter", parameter);
  nn->define("functional", make_functional_module());
  torch.define("nn", nn);
}

}  // namespace tsh::interp
