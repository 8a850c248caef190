// The module `numpy`, with its submodules.

#include <limits>
#include <numbers>
#include <utility>

#include "interp/library/numpy/array.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/scalar.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/context.h"

namespace tsh::interp::numpy {
namespace {

// The release of NumPy whose behaviour we follow.
constexpr std::string_view kNumpyVersion = "2.5.4";

Ref<Module> module_with(std::string name, Definitions functions = {}) {
  auto module = make_ref<Module>(std::move(name));
  for (const Definition& function : functions)
    module->define(function.name, make_callable(function));
  module->why_left_out = why_left_out_of_numpy;
  return module;
}

void define_dtypes(Module& module) {
  for (const Dtype dtype : kDtypes) {
    if (exists_in_numpy(dtype)) module.define(name_of(dtype), Value(scalar_type(dtype)));
  }
  for (const auto& [alias, dtype] : {std::pair{"bool_", Dtype::kBool},
                                     {"int_", Dtype::kInt64},
                                     {"intp", Dtype::kInt64},
                                     {"half", Dtype::kFloat16},
                                     {"single", Dtype::kFloat32},
                                     {"double", Dtype::kFloat64}}) {
    module.define(alias, Value(scalar_type(dtype)));
  }
  for (const Type* family : scalar_families()) module.define(family->name(), Value(*family));
  module.define("dtype", Value(dtype_type()));
}

}  // namespace

std::string why_left_out_of_numpy(std::string_view name) {
  if (name.starts_with('_')) return "";
  return "tensorsh leaves out most of NumPy, and has what it takes to follow an array's memory";
}

void refuse_argument(const Value& argument, std::string_view name) {
  if (!argument.present() || argument.is_none()) return;
  throw MissingFeature<kTypeError>("tensorsh leaves out {}= of NumPy's {}", name,
                                   context.operation.name);
}

void for_each_definition(Form form, const std::function<void(const Definition&)>& take) {
  for (const auto family :
       {creation_functions, view_functions, copy_functions, arithmetic_functions, clip_functions,
        reduction_functions, inspection_functions}) {
    for (const Definition& definition : family()) {
      if (definition.form == form || definition.form == Form::kBoth) take(definition);
    }
  }
}

Ref<Callable> make_callable(const Definition& definition, const Type* receiver) {
  const auto announced = [&definition](const Bound& args) {
    begin_operation(definition.name);
    return definition.function(args);
  };
  return make_native(definition.name, definition.signature, announced, receiver);
}

Ref<Module> make_module() {
  Ref<Module> module = module_with("numpy");
  for_each_definition(Form::kFunction, [&](const Definition& function) {
    module->define(function.name, make_callable(function));
  });
  define_dtypes(*module);
  module->define("ndarray", Value(array_type()));
  Ref<Module> random = module_with("numpy.random", random_functions());
  for (const Definition& function : generator_functions())
    random->define(function.name, make_callable(function));
  module->define("random", std::move(random));
  Ref<Module> lib = module_with("numpy.lib");
  lib->define("stride_tricks", module_with("numpy.lib.stride_tricks", stride_tricks()));
  module->define("lib", std::move(lib));
  module->define("__version__", make_str(std::string(kNumpyVersion)));
  module->define("newaxis", Value::none());
  module->define("inf", Value::real(std::numeric_limits<double>::infinity()));
  module->define("nan", Value::real(std::numeric_limits<double>::quiet_NaN()));
  module->define("pi", Value::real(std::numbers::pi));
  module->define("e", Value::real(std::numbers::e));
  return module;
}

}  // namespace tsh::interp::numpy
