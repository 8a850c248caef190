// torch.autograd.Function. The class itself is in modules/torch/autograd/function.tsc.

#include "runtime/engine/custom_function.h"

#include "interp/eval/function.h"
#include "interp/library/torch/autograd_module.h"
#include "interp/values/attributes.h"
#include "interp/values/left_out.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {
namespace {

using autograd::Node;
using autograd::OptionalTensors;

// The `ctx` of one call.
struct FunctionContext final : Object {
  const Type& type() const override;
  Ref<Dict>* instance_dict() override { return &attributes; }
  void traverse(const ReferenceVisitor& visit) const override {
    traverse_attributes(attributes, visit);
  }

  Ref<Dict> attributes;
  autograd::FunctionMarks marks;  // Until the forward pass ends.
  std::vector<bool> needs_input_grad;
  bool materializes_grads = true;
  const Node* node = nullptr;  // It owns this, and clears the pointer when it ends.
};

OptionalTensors tensors_among(std::span<const Value> values) {
  OptionalTensors tensors;
  for (const Value& value : values)
    tensors.push_back(is_tensor(value) ? std::optional(as_tensor(value)) : std::nullopt);
  return tensors;
}

Value save_for_backward(const Bound& args) {
  for (const Value& value : args.rest.positional) {
    if (!is_tensor(value) && !value.is_none())
      throw TypeError(
          "save_for_backward takes tensors, not {}\nhelp: keep it in an attribute of ctx",
          describe_type(value));
  }
  args[0].as<FunctionContext>().marks.to_save = tensors_among(args.rest.positional);
  return Value::none();
}

template <std::vector<Tensor> autograd::FunctionMarks::* List>
Value mark(const Bound& args) {
  std::vector<Tensor>& marked = args[0].as<FunctionContext>().marks.*List;
  marked.clear();
  for (const Value& value : args.rest.positional) {
    if (!is_tensor(value))
      throw RuntimeError("only a tensor can be marked, not {}", describe_type(value));
    marked.push_back(as_tensor(value));
  }
  return Value::none();
}

struct FunctionContextType final : Type {
  FunctionContextType() : Type("torch.autograd.function.FunctionCtx") {
    add_methods({
        {"save_for_backward", "self, *tensors", save_for_backward},
        {"mark_dirty", "self, *tensors", mark<&autograd::FunctionMarks::dirty>},
        {"mark_non_differentiable", "self, *tensors",
         mark<&autograd::FunctionMarks::non_differentiable>},
        {"set_materialize_grads", "self, value",
         [](const Bound& args) {
           args[0].as<FunctionContext>().materializes_grads = interp::truthy(args[1]);
           return Value::none();
         }},
    });
  }

  Value get_property(const Value& self, Symbol name) const override {
    const auto& ctx = self.as<FunctionContext>();
    std::vector<Value> items;
    if (name.text() == "needs_input_grad") {
      for (const bool needs : ctx.needs_input_grad) items.push_back(Value::boolean(needs));
    } else if (name.text() != "saved_tensors" && name.text() != "saved_variables") {
      return Type::get_property(self, name);
    } else if (ctx.node != nullptr) {
      for (const std::optional<Tensor>& tensor : autograd::saved_by_function(*ctx.node))
        items.push_back(to_value(tensor));
    }
    return make_tuple(std::move(items));
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    return is_among(name.text(), "save_for_forward next_functions metadata register_*")
               ? "tensorsh leaves out this part of autograd"
               : Type::why_left_out(self, name);
  }
};

const Type& FunctionContext::type() const { return the_type<FunctionContextType>(); }

class ScriptBackward final : public autograd::CustomBackward {
 public:
  ScriptBackward(Value function, Ref<FunctionContext> of_call, const Node& node)
      : ctx(std::move(of_call)), function_(std::move(function)), node_(node) {
    ctx->node = &node;
  }
  ~ScriptBackward() override { ctx->node = nullptr; }

  void note_outputs(const OptionalTensors& outputs) {
    output_count = outputs.size();
    for (const std::optional<Tensor>& output : outputs) {
      outputs_.push_back(output ? std::optional(Output{contiguous_layout(output->sizes()),
                                                       {output->dtype(), output->device()}})
                                : std::nullopt);
    }
  }

  OptionalTensors call(OptionalTensors grads) override {
    std::vector<Value> arguments = {ctx};
    for (size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i] && outputs_[i] && ctx->materializes_grads)
        grads[i] = zeros(outputs_[i]->layout, outputs_[i]->options);
      arguments.push_back(to_value(std::exchange(grads[i], std::nullopt)));
    }
    const CallbackScope scope;
    const Value result = call_function(get_attribute(function_, Symbol("backward")), {arguments});
    return checked(result.is(Kind::kTuple) ? result.as<Tuple>().items() : std::span(&result, 1));
  }

  const Ref<FunctionContext> ctx;

 private:
  struct Output {
    Layout layout;
    TensorOptions options;
  };

  OptionalTensors checked(std::span<const Value> grads) const {
    const size_t count = node_.inputs.size() - 1;
    while (grads.size() > count && grads.back().is_none()) grads = grads.first(grads.size() - 1);
    const std::string_view name = function_.as<Type>().name();
    if (grads.size() != count) {
      throw RuntimeError(
          "{}.backward returned {} gradients for {} arguments\nhelp: return one for each argument "
          "of forward, and None for those that need none",
          name, grads.size(), count);
    }
    for (size_t i = 0; i < count; ++i) {
      if (grads[i].is_none()) continue;
      if (!node_.inputs[i].is_listed)
        throw RuntimeError(
            "{}.backward returned a gradient for argument {}, which is no tensor\nhelp: return "
            "None for it",
            name, i + 1);
      if (!is_tensor(grads[i]))
        throw RuntimeError("{}.backward must return tensors or None, not {}", name,
                           describe_type(grads[i]));
    }
    return tensors_among(grads);
  }

  Value function_;  // The class.
  const Node& node_;
  std::vector<std::optional<Output>> outputs_;
};

// The two methods of the forward pass. `forward` is given the context, unless setup_context is.
class ForwardMethods {
 public:
  explicit ForwardMethods(const Value& function)
      : name_(function.as<Type>().name()),
        forward_(get_attribute(function, Symbol("forward"))),
        set_up_(find_attribute(function, Symbol("setup_context"))) {}

  // Gradients are returned by position, so each keyword is moved to its parameter's. As in PyTorch,
  // defaults count as arguments only if there is a setup_context.
  std::vector<Value> by_position(const Arguments& given) const {
    std::vector<Value> arguments(given.positional.begin(), given.positional.end());
    size_t unplaced = given.keyword_names.size();
    if (const auto* method = forward_.try_as<Function>()) {
      const Signature& signature = method->signature();
      for (size_t i = arguments.size() + !set_up_.present(); i < signature.positional_count; ++i) {
        const Signature::Parameter& parameter = signature.parameters[i];
        const size_t keyword =
            std::ranges::find(given.keyword_names, parameter.name) - given.keyword_names.begin();
        const bool is_given = keyword < given.keyword_names.size();
        if (!is_given && (parameter.required || !set_up_.present())) break;
        arguments.push_back(is_given ? given.keyword_values[keyword] : parameter.default_value);
        unplaced -= is_given;
      }
    }
    if (unplaced > 0) {
      throw TypeError(
          "{}.apply takes a keyword only for the next positional parameter of forward\nhelp: pass "
          "every argument by position",
          name_);
    }
    return arguments;
  }

  Value run(const Value& ctx, const std::vector<Value>& arguments) const {
    const CallbackScope scope;
    if (!set_up_.present()) return call_with_first(forward_, ctx, {arguments});
    Value result = call_function(forward_, {arguments});
    call_function(set_up_, {std::array{ctx, make_tuple(std::vector(arguments)), result}});
    return result;
  }

 private:
  std::string_view name_;
  Value forward_;
  Value set_up_;  // May be absent.
};

}  // namespace

Value apply_function(const Bound& args) {
  const Value& function = args[0];
  if (function.try_as<Type>() == nullptr)
    throw TypeError("apply is a method of a Function's class");
  const std::string_view name = function.as<Type>().name();
  const ForwardMethods forward(function);
  const std::vector<Value> arguments = forward.by_position(args.rest);
  const OptionalTensors inputs = tensors_among(arguments);
  begin_operation(Symbol(fmt::format("{}.apply", name)).text());
  const Ref<Node> node =
      autograd::start_function(Symbol(fmt::format("{}Backward", name)).text(), inputs);
  const Ref<FunctionContext> ctx = make_ref<FunctionContext>();
  for (const std::optional<Tensor>& input : inputs)
    ctx->needs_input_grad.push_back(input && autograd::requires_grad(*input));
  if (node) node->custom = make_ref<ScriptBackward>(function, ctx, *node);

  const Value result = forward.run(ctx, arguments);
  std::vector<Value> results = result.is(Kind::kTuple) ? collect(result) : std::vector{result};
  OptionalTensors outputs = tensors_among(results);
  if (node) static_cast<ScriptBackward&>(*node->custom).note_outputs(outputs);
  autograd::finish_function(node, inputs, outputs, std::exchange(ctx->marks, {}));
  for (size_t i = 0; i < results.size(); ++i) {
    if (outputs[i]) results[i] = to_value(outputs[i]);
  }
  return result.is(Kind::kTuple) ? make_tuple(std::move(results)) : std::move(results.front());
}

Value context_of(const Node& function) {
  return static_cast<const ScriptBackward&>(*function.custom).ctx;
}

}  // namespace tsh::interp
