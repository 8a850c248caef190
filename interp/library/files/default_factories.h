// The classes that a saved defaultdict may have as its default_factory. Calling one does nothing
// but make an empty value, so a file may name them.

#pragma once

#include <array>

#include "interp/values/dict.h"
#include "interp/values/number.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"

namespace tsh::interp {

struct DefaultFactory {
  std::string_view module;
  std::string_view name;
  const Type& type;
};

// The last two are Python 2's names for int and str, which protocol 2 uses.
inline auto default_factories() {
  return std::to_array<DefaultFactory>({
      {"builtins", "bool", bool_type()},
      {"builtins", "int", int_type()},
      {"builtins", "float", float_type()},
      {"builtins", "str", str_type()},
      {"builtins", "bytes", bytes_type()},
      {"builtins", "bytearray", bytearray_type()},
      {"builtins", "tuple", the_type<TupleType>()},
      {"builtins", "list", list_type()},
      {"builtins", "set", set_type()},
      {"builtins", "frozenset", frozenset_type()},
      {"builtins", "dict", dict_type()},
      {"collections", "OrderedDict", ordered_dict_type()},
      {"collections", "defaultdict", default_dict_type()},
      {"collections", "Counter", counter_type()},
      {"builtins", "long", int_type()},
      {"builtins", "unicode", str_type()},
  });
}

}  // namespace tsh::interp
