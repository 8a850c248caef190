// Tensor.register_hook.

#include "interp/library/torch/autograd_module.h"
#include "interp/values/exception.h"

namespace tsh::interp {
namespace {

class ScriptHook final : public autograd::Hook {
 public:
  explicit ScriptHook(Value of_function) : function(std::move(of_function)) {}

  std::optional<Tensor> call(const Tensor& grad) override {
    const CallbackScope scope;
    const Value result = call_function(Value(function), {std::array{to_value(grad)}});
    if (result.is_none()) return std::nullopt;
    if (!is_tensor(result))
      throw TypeError("a hook must return a tensor or None, not {}", describe_type(result));
    return as_tensor(result);
  }

  const Value function;
};

// It keeps the list of hooks alive, but neither the tensor nor its graph.
struct HookHandle final : Object {
  HookHandle(autograd::Hooks& of_list, const autograd::Hook& of_hook)
      : list(&of_list), hook(&of_hook) {}
  const Type& type() const override;

  void remove() {
    std::erase_if(list->all, [&](const Ref<autograd::Hook>& other) { return other.get() == hook; });
    hook = nullptr;
  }

  const Ref<autograd::Hooks> list;
  const autograd::Hook* hook;  // Only this handle removes it from the list.
};

struct HookHandleType final : Type {
  HookHandleType() : Type("torch.utils.hooks.RemovableHandle") {
    add_methods({{"remove", "self", [](const Bound& args) {
                    args[0].as<HookHandle>().remove();
                    return Value::none();
                  }}});
  }

  Value enter(const Value& self) const override { return self; }

  bool exit(const Value& self, const Exception* /*exception*/) const override {
    self.as<HookHandle>().remove();
    return false;
  }
};

const Type& HookHandle::type() const { return the_type<HookHandleType>(); }

}  // namespace

Value register_hook(const Tensor& tensor, const Value& function) {
  if (!is_callable(function))
    throw TypeError("a hook must be a function, not {}", describe_type(function));
  autograd::Hooks& hooks = autograd::hooks_of(tensor);
  return make_ref<HookHandle>(hooks, *hooks.all.emplace_back(make_ref<ScriptHook>(function)));
}

void traverse_hooks(const Tensor& tensor, const ReferenceVisitor& visit) {
  const autograd::State* state = autograd::state_if_any(tensor);
  if (state == nullptr) return;
  const bool owns_node = state->grad_fn && state->grad_fn->use_count() == 1;
  for (const autograd::Hooks* hooks :
       {state->hooks.get(), owns_node ? state->grad_fn->hooks.get() : nullptr}) {
    if (hooks == nullptr || hooks->use_count() > 1) continue;
    for (const Ref<autograd::Hook>& hook : hooks->all) {
      if (hook->use_count() == 1)
        visit({Reference::Via::kUnnamed, static_cast<const ScriptHook&>(*hook).function});
    }
  }
}

}  // namespace tsh::interp
