#pragma once

// The part of NumPy that it takes to follow memory across the bridge to PyTorch.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "interp/values/module.h"
#include "interp/values/native.h"

namespace tsh::interp::numpy {

Ref<Module> make_module();

// For a name that is missing from the module or from one of its objects.
std::string why_left_out_of_numpy(std::string_view name);

// Where a function can be found. A method's first parameter is the array.
enum class Form : uint8_t { kFunction, kMethod, kBoth };

struct Definition {
  Form form;
  std::string_view name;
  std::string_view signature;
  NativeFunction function;
};
using Definitions = std::span<const Definition>;

// One for each file that has some.
Definitions creation_functions();
Definitions view_functions();
Definitions stride_tricks();
Definitions copy_functions();
Definitions arithmetic_functions();
Definitions clip_functions();
Definitions reduction_functions();
Definitions inspection_functions();
Definitions random_functions();
Definitions generator_functions();

// For an argument that NumPy takes and we do not: a missing feature, unless it is absent or None.
void refuse_argument(const Value& argument, std::string_view name);

// Calls `take` with each that is a method, or with each that is a function of the module itself.
void for_each_definition(Form form, const std::function<void(const Definition&)>& take);

// The callable starts with begin_operation, so that provenance and warnings carry its name.
Ref<Callable> make_callable(const Definition& definition, const Type* receiver = nullptr);

}  // namespace tsh::interp::numpy
