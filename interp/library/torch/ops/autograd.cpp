#include "interp/library/torch/autograd_module.h"
#include "interp/library/torch/op_table.h"
#include "runtime/graph/node.h"

namespace tsh::interp {

void declare_autograd_ops(OpTable& table) {
  using enum OpKind;

  table.start_family("Autograd");
  table.add(autograd::requires_grad,
            {"requires_grad", "input", kInspects, kProperty,
             "Whether backward will give it, or pass on, a gradient. It can be set on a leaf.",
             "(ones(2, requires_grad=True) * 2).requires_grad"});
  table.add(
      [](const Tensor& x, bool wanted) {
        if (!wanted || autograd::passes_for_leaf(x)) autograd::set_requires_grad(x, wanted);
        return x;
      },
      {"requires_grad_", "input, requires_grad=True", kAnnotates, kMethod,
       "Makes a leaf require a gradient, or stop.", "ones(2).requires_grad_()"});
  table.add(run_backward,
            {"backward", "input, gradient=None, retain_graph=None, create_graph=False, inputs=None",
             kAnnotates, kMethod,
             "Adds its gradient to the .grad of each leaf that it was computed from.",
             "x = ones(2, requires_grad=True); (x * 3).sum().backward(); x.grad"});
  table.add(
      [](const Tensor& x) {
        return autograd::state_if_any(x) != nullptr ? autograd::state_of(x).grad : std::nullopt;
      },
      {"grad", "input", kInspects, kProperty,
       "The gradients that backward has added up, or None. It can be set.",
       "ones(2, requires_grad=True).grad is None"});
  table.add(grad_fn_of, {"grad_fn", "input", kInspects, kProperty,
                         "The node of the operation that made it, or None for a leaf.",
                         "(ones(2, requires_grad=True) * 2).grad_fn"});
  table.add(autograd::is_leaf,
            {"is_leaf", "input", kInspects, kProperty, "Whether it has no grad_fn.",
             "ones(2, requires_grad=True)[0].is_leaf"});
  table.add(autograd::retain_grad,
            {"retain_grad", "input", kAnnotates, kMethod,
             "Makes backward fill in .grad, although it is no leaf.",
             "y = ones(2, requires_grad=True) * 2; y.retain_grad(); y.sum().backward(); y.grad"});
  table.add(
      [](const Tensor& x) {
        return autograd::state_if_any(x) != nullptr && autograd::state_of(x).retains_grad;
      },
      {"retains_grad", "input", kInspects, kProperty, "Whether retain_grad has taken effect.",
       "ones(2).retains_grad"});
  table.add(register_hook,
            {"register_hook", "input, hook", kAnnotates, kMethod,
             "Makes backward call a function with its gradient, which that may replace.",
             "x = ones(2, requires_grad=True); x.register_hook(print); x.sum().backward()"});
  table.add([](const Tensor& x) { return x.is_inference(); },
            {"is_inference", "input", kInspects, kFunction | kMethod,
             "Whether it was made under inference_mode.", "ones(2).is_inference()"});
  table.add([] { return context.inference_mode; },
            {"is_inference_mode_enabled", "", kConfigures, kFunction,
             "True inside `with inference_mode():`.", "is_inference_mode_enabled()"});
  table.add([] { return context.grad_enabled; },
            {"is_grad_enabled", "", kConfigures, kFunction, "False inside `with no_grad():`.",
             "is_grad_enabled()"});
}

}  // namespace tsh::interp
