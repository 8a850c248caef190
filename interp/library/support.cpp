#include "interp/library/support.h"

#include "interp/library/torch/autograd_module.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/instance.h"
#include "runtime/base/missing_feature.h"
#include "runtime/geometry/overlap.h"

namespace tsh::interp {
namespace {

Value leave_out_feature(const Bound& args) {
  throw MissingFeature<>("tensorsh leaves out {}", str(args[0]));
}

// The message is laid out like an Error's.
Value warn_user(const Bound& args) {
  warn({Symbol(str(args[0])).text(), [&] { return str(args[1]); }});
  return Value::none();
}

// Whether two tensors certainly share an element.
Value overlaps(const Bound& args) {
  if (!is_tensor(args[0]) || !is_tensor(args[1])) throw TypeError("overlaps needs two tensors");
  const Tensor a = as_tensor(args[0]);
  const Tensor b = as_tensor(args[1]);
  return Value::boolean(a.shares_storage(b) &&
                        find_overlap(a.footprint(), b.footprint()).answer == Answer::kYes);
}

// Unlike a data pointer, it tells storages on meta apart.
Value storage_id(const Bound& args) {
  if (!is_tensor(args[0])) throw TypeError("storage_id needs a tensor");
  return Value::integer(static_cast<int64_t>(as_tensor(args[0]).storage().id()));
}

}  // namespace

Ref<Module> make_support_module(Interpreter& interpreter) {
  Ref<Module> module = make_ref<Module>("_tensorsh");
  module->define_functions({
      {"apply_function", "cls, /, *args, **kwargs", apply_function},
      // What copy.deepcopy does with an instance that has no __deepcopy__.
      {"copy_instance", "instance, memo, /",
       [](const Bound& args) {
         if (!is_class_instance(args[0]) || !args[1].is(Kind::kDict))
           throw TypeError("copy_instance needs an instance and a dict");
         return copy_instance(args[0], args[1]);
       }},
      {"leave_out", "feature, /", leave_out_feature},
      {"overlaps", "a, b, /", overlaps},
      // For a __getattr__ that has found nothing. The error suggests a similar name.
      {"refuse_attribute", "object, name, /",
       [](const Bound& args) -> Value { refuse_attribute(args[0], Symbol(str(args[1]))); }},
      {"storage_id", "tensor, /", storage_id},
      {"warn", "tag, message, /", warn_user},
  });
  module->define("note", make_native("note", "message, /", [&interpreter](const Bound& args) {
                   interpreter.note(str(args[0]));
                   return Value::none();
                 }));
  return module;
}

}  // namespace tsh::interp
