// no_grad, enable_grad, set_grad_enabled and inference_mode.

#include "interp/eval/scope_exit.h"
#include "interp/library/torch/autograd_module.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/container.h"
#include "interp/values/exception.h"

namespace tsh::interp {
namespace {

struct Mode {
  static Mode current() { return {context.grad_enabled, context.inference_mode}; }
  void set() const {
    context.grad_enabled = grad_enabled;
    context.inference_mode = inference;
  }

  bool grad_enabled;
  bool inference;
};

// What no_grad() and its kin give: a context manager, which is also a decorator.
struct GradMode final : Object {
  GradMode(const Type& of, bool enables, std::optional<bool> infers = {})
      : own_type(of), grad_enabled(enables), inference(infers) {}

  const Type& type() const override { return own_type; }
  void switch_on() const { Mode{grad_enabled, inference.value_or(context.inference_mode)}.set(); }

  template <typename Body>
  Value run(const Body& body) const {
    const ScopeExit restore([outer = Mode::current()] { outer.set(); });
    switch_on();
    return body();
  }

  const Type& own_type;
  const bool grad_enabled;
  const std::optional<bool> inference;
  Mode previous = Mode::current();
};

class DecoratedFunction final : public Callable {
 public:
  DecoratedFunction(GradMode& mode, Value function) : mode_(&mode), function_(std::move(function)) {
    set_in_attributes(attributes_, Symbol("__wrapped__"), function_);
  }

  std::string_view name() const override { return function_.as<Callable>().name(); }
  std::string_view qualname() const override { return function_.as<Callable>().qualname(); }
  bool is_method() const override { return true; }
  Ref<Dict>* instance_dict() override { return &attributes_; }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kAttribute, function_, {}, "__wrapped__"});
    traverse_attributes(attributes_, visit);
  }

  // A generator's code runs later, so the mode is switched on for each of its items.
  Value call(const Arguments& arguments) const override {
    Value result = mode_->run([&] { return call_function(function_, arguments); });
    if (!function_.as<Callable>().is_generator_function()) return result;
    return make_iterator([mode = mode_, generator = iterate(result)] {
      return mode->run([&] { return generator->next(); });
    });
  }

 private:
  Ref<GradMode> mode_;
  Value function_;
  Ref<Dict> attributes_;
};

Value decorate(GradMode& mode, const Value& function) {
  if (function.is(Kind::kCallable)) return make_ref<DecoratedFunction>(mode, function);
  if (!is_callable(function))
    throw TypeError("{} decorates a function, not {}", mode.type().name(), describe_type(function));
  return make_ref<DecoratedFunction>(mode, get_attribute(function, dunder().call));
}

// `@no_grad` without parentheses passes the function to the class.
Value manager_or_decorated(const Ref<GradMode>& mode, const Value& function) {
  return function.present() ? decorate(*mode, function) : mode;
}

struct GradModeType : Type {
  using Type::Type;

  Value enter(const Value& self) const override {
    self.as<GradMode>().previous = Mode::current();
    self.as<GradMode>().switch_on();
    return Value::none();
  }

  bool exit(const Value& self, const Exception* /*exception*/) const override {
    self.as<GradMode>().previous.set();
    return false;
  }

  bool has_callable_instances() const override { return true; }

  Value call_instance(const Value& self, const Arguments& arguments) const override {
    if (arguments.positional.size() != 1 || !arguments.keyword_names.empty())
      throw TypeError("{} decorates one function", name());
    return decorate(self.as<GradMode>(), arguments.positional[0]);
  }
};

template <bool Enables>
struct FixedModeType final : GradModeType {
  FixedModeType() : GradModeType(Enables ? "torch.enable_grad" : "torch.no_grad") {
    set_constructor("function=, /", [](const Bound& args) {
      return manager_or_decorated(make_ref<GradMode>(the_type<FixedModeType>(), Enables), args[0]);
    });
  }
};

struct InferenceModeType final : GradModeType {
  InferenceModeType() : GradModeType("torch.inference_mode") {
    set_constructor("mode=True", [](const Bound& args) {
      const bool is_flag = args[0].is(Kind::kBool);
      const bool infers = !is_flag || args[0].as_int() != 0;
      return manager_or_decorated(
          make_ref<GradMode>(the_type<InferenceModeType>(), !infers, infers),
          is_flag ? Value() : args[0]);
    });
  }
};

// set_grad_enabled switches the mode as soon as it is called, so that it also works without `with`.
struct SetGradEnabledType final : GradModeType {
  SetGradEnabledType() : GradModeType("torch.set_grad_enabled") {
    set_constructor("mode", [](const Bound& args) -> Value {
      if (!args[0].is(Kind::kBool)) {
        throw TypeError("set_grad_enabled() needs True or False, but got {}", type_name(args[0]));
      }
      auto mode = make_ref<GradMode>(the_type<SetGradEnabledType>(), args[0].as_int() != 0);
      mode->switch_on();
      return mode;
    });
  }

  Value enter(const Value& self) const override {
    self.as<GradMode>().switch_on();
    return Value::none();
  }

  Value call_instance(const Value& self, const Arguments& arguments) const override {
    self.as<GradMode>().previous.set();
    return GradModeType::call_instance(self, arguments);
  }
};

}  // namespace

void define_grad_modes(Module& module) {
  module.define("no_grad", Value(the_type<FixedModeType<false>>()));
  module.define("enable_grad", Value(the_type<FixedModeType<true>>()));
  module.define("inference_mode", Value(the_type<InferenceModeType>()));
  module.define("set_grad_enabled", Value(the_type<SetGradEnabledType>()));
}

}  // namespace tsh::interp
