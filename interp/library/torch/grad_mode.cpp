// no_grad, enable_grad and set_grad_enabled, as in PyTorch's torch/autograd/grad_mode.py.

#include "interp/library/torch/autograd_module.h"
#include "runtime/base/error.h"

namespace tsh::interp {
namespace {

// What no_grad(), enable_grad() and set_grad_enabled(flag) give to a `with` statement.
struct GradMode final : Object {
  GradMode(const Type& of, bool enables) : own_type(of), enabled(enables) {}
  const Type& type() const override { return own_type; }

  const Type& own_type;
  bool enabled;
  bool previous = context.grad_enabled;
};

struct GradModeType : Type {
  using Type::Type;

  void exit(const Value& self) const override {
    context.grad_enabled = self.as<GradMode>().previous;
  }
};

template <bool Enables>
struct FixedModeType final : GradModeType {
  FixedModeType() : GradModeType(Enables ? "torch.enable_grad" : "torch.no_grad") {
    set_constructor("", [](const Bound&) -> Value {
      return make_ref<GradMode>(the_type<FixedModeType>(), Enables);
    });
  }
  Value enter(const Value& self) const override {
    self.as<GradMode>().previous = std::exchange(context.grad_enabled, Enables);
    return Value::none();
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
      context.grad_enabled = mode->enabled;
      return mode;
    });
  }
  Value enter(const Value& self) const override {
    context.grad_enabled = self.as<GradMode>().enabled;
    return Value::none();
  }
};

}  // namespace

void define_grad_modes(Module& module) {
  module.define("no_grad", Value(the_type<FixedModeType<false>>()));
  module.define("enable_grad", Value(the_type<FixedModeType<true>>()));
  module.define("set_grad_enabled", Value(the_type<SetGradEnabledType>()));
}

}  // namespace tsh::interp
