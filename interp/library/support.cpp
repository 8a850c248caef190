#include "interp/library/support.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "interp/library/python/python.h"
#include "interp/library/torch/autograd_module.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/instance.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/context.h"
#include "runtime/geometry/overlap.h"
#include "runtime/io/errors.h"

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

// A NUL would end the text early for the system, which would then act on another name.
std::string system_name(const Value& name) {
  std::string text(text_argument(name, "the name"));
  if (text.find('\0') != std::string::npos) throw ValueError("{} holds a NUL", repr(name));
  return text;
}

Value file_size(const Bound& args) {
  const std::string path = system_name(args[0]);
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) throw_system_error("look up", path);
  return Value::integer(status.st_size);
}

Value remove_file(const Bound& args) {
  const std::string path = system_name(args[0]);
  if (::unlink(path.c_str()) != 0) throw_system_error("remove", path);
  return Value::none();
}

Value environment_variable(const Bound& args) {
  const char* text = std::getenv(system_name(args[0]).c_str());
  return text != nullptr ? decode(*make_ref<Bytes>(std::string(text)), {}, make_str("replace"))
                         : Value::none();
}

}  // namespace

Ref<Module> make_support_module(Interpreter& interpreter) {
  Ref<Module> module = make_ref<Module>("_tensorsh");
  module->define_functions({
      {"apply_function", "cls, /, *args, **kwargs", apply_function},
      // A number that tells apart the places in the script from which the library is called.
      {"call_site", "", [](const Bound&) { return Value::integer(context.site.begin); }},
      // What copy.deepcopy does with an instance that has no __deepcopy__.
      {"copy_instance", "instance, memo, /",
       [](const Bound& args) {
         if (!is_class_instance(args[0]) || !args[1].is(Kind::kDict))
           throw TypeError("copy_instance needs an instance and a dict");
         return copy_instance(args[0], args[1]);
       }},
      {"file_size", "path", file_size},
      {"getenv", "name, /", environment_variable},
      {"leave_out", "feature, /", leave_out_feature},
      {"mersenne_twister", "seed, /", make_mersenne_twister},
      {"overlaps", "a, b, /", overlaps},
      // For a __getattr__ that has found nothing. The error suggests a similar name.
      {"refuse_attribute", "object, name, /",
       [](const Bound& args) -> Value { refuse_attribute(args[0], Symbol(str(args[1]))); }},
      {"remove_file", "path", remove_file},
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
