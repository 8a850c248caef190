#include "interp/values/classes/special_methods.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "interp/values/classes/class.h"
#include "interp/values/classes/instance.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

// In the order of their enumerations.
constexpr std::array kUnaryNames = {"neg", "pos", "invert"};
constexpr std::array kBinaryNames = {"add", "sub", "mul",    "truediv", "floordiv",
                                     "mod", "pow", "matmul", "lshift",  "rshift",
                                     "and", "or",  "xor"};
constexpr std::array kCompareNames = {"eq", "ne", "lt", "le", "gt", "ge"};

template <size_t Count>
std::array<Symbol, Count> dunders_of(const std::array<const char*, Count>& names,
                                     std::string_view prefix = "") {
  std::array<Symbol, Count> symbols;
  for (size_t i = 0; i < Count; ++i) symbols[i] = Symbol(fmt::format("__{}{}__", prefix, names[i]));
  return symbols;
}

struct Definers {
  std::string_view types;  // By qualified name.
  std::string_view methods;
};

constexpr auto kDefiners = std::to_array<Definers>({
    {"*", "new init repr hash eq ne lt le gt ge"},
    {"object", "str format getattribute setattr delattr init_subclass"},
    {"BaseException", "str"},
    {"int float torch.Tensor",
     "bool int float abs neg pos add sub mul truediv floordiv mod pow radd rsub rmul rtruediv "
     "rfloordiv rmod rpow"},
    {"int torch.Tensor", "index invert and or xor lshift rshift rand ror rxor rlshift rrshift"},
    {"torch.Tensor",
     "matmul rmatmul iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift"},
    {"str bytes bytearray tuple list dict set frozenset range torch.Tensor *dict_keys *dict_items "
     "*dict_values",
     "len iter contains"},
    {"str bytes bytearray tuple list dict range torch.Tensor", "getitem"},
    {"bytearray list dict torch.Tensor", "setitem delitem"},
    {"list dict range", "reversed"},
    {"str bytes bytearray tuple list", "add mul rmul"},
    {"bytearray list", "iadd imul"},
    {"dict set frozenset", "or ror"},
    {"dict set", "ior"},
    {"set frozenset", "and sub xor"},
    {"iterator generator enumerate zip map filter", "iter next"},
    {"type function method builtin_function_or_method *_grad *_grad_enabled *inference_mode",
     "call"},
    {"function property staticmethod classmethod", "get"},
    {"property", "set"},
    {"*_grad *_grad_enabled *inference_mode torch.device safe_open", "enter exit"},
});

const Type& native_of(const Value& self) { return type_of(self).native(); }

Value or_not_implemented(const Value& result) {
  return result.present() ? result : not_implemented();
}

Symbol name_in(const Value& name) { return Symbol(text_argument(name, "an attribute's name")); }

Value next_item(const Bound& args) {
  auto* iterator = args[0].try_as<Iterator>();
  if (iterator == nullptr) throw TypeError("'{}' object is not an iterator", type_name(args[0]));
  if (Value item = iterator->next(); item.present()) return item;
  raise_stop_iteration(iterator->take_result());
}

Value get_attribute_plainly(const Bound& args) {
  if (!is_class_instance(args[0])) return get_attribute(args[0], name_in(args[1]));
  Value found = get_instance_attribute(args[0], name_in(args[1]));
  if (!found.present()) refuse_attribute(args[0], name_in(args[1]));
  return found;
}

Value set_attribute_plainly(const Bound& args) {
  (is_class_instance(args[0]) ? set_instance_attribute : set_attribute)(args[0], name_in(args[1]),
                                                                        args[2]);
  return Value::none();
}

Value delete_attribute_plainly(const Bound& args) {
  (is_class_instance(args[0]) ? delete_instance_attribute : delete_attribute)(args[0],
                                                                              name_in(args[1]));
  return Value::none();
}

Value bind_descriptor(const Bound& args) {
  const auto* owner = args[2].try_as<Type>();
  return native_of(args[0]).bind(args[0], args[1].is_none() ? Value() : args[1],
                                 owner != nullptr ? *owner : type_of(args[1]));
}

constexpr auto kSpecialMethods = std::to_array<NativeDefinition>({
    {"__init__", "self, /, *args, **kwargs",
     [](const Bound& args) {
       initialize_native(args[0], args.rest);
       return Value::none();
     }},
    {"__call__", "self, /, *args, **kwargs",
     [](const Bound& args) { return call_function(args[0], args.rest); }},
    {"__repr__", "self",
     [](const Bound& args) { return make_str(native_of(args[0]).repr(args[0])); }},
    {"__str__", "self",
     [](const Bound& args) { return make_str(native_of(args[0]).str(args[0])); }},
    {"__format__", "self, spec, /",
     [](const Bound& args) {
       return make_str(
           native_of(args[0]).format(args[0], text_argument(args[1], "the format spec")));
     }},
    {"__hash__", "self",
     [](const Bound& args) {
       return Value::integer(static_cast<int64_t>(native_of(args[0]).hash(args[0])));
     }},
    {"__bool__", "self",
     [](const Bound& args) { return Value::boolean(native_of(args[0]).truthy(args[0])); }},
    {"__int__", "self", [](const Bound& args) { return int_type().call({{&args[0], 1}}); }},
    {"__float__", "self", [](const Bound& args) { return Value::real(to_double(args[0])); }},
    {"__index__", "self", [](const Bound& args) { return Value::integer(to_index(args[0])); }},
    {"__abs__", "self",
     [](const Bound& args) { return or_not_implemented(native_of(args[0]).absolute(args[0])); }},
    {"__len__", "self",
     [](const Bound& args) { return Value::integer(native_of(args[0]).length(args[0])); }},
    {"__iter__", "self",
     [](const Bound& args) { return Value(native_of(args[0]).iterate(args[0])); }},
    {"__reversed__", "self",
     [](const Bound& args) { return Value(native_of(args[0]).iterate_reversed(args[0])); }},
    {"__next__", "self", next_item},
    {"__contains__", "self, item, /",
     [](const Bound& args) {
       return Value::boolean(native_of(args[0]).contains(args[0], args[1]));
     }},
    {"__getitem__", "self, key, /",
     [](const Bound& args) { return native_of(args[0]).get_item(args[0], args[1]); }},
    {"__setitem__", "self, key, item, /",
     [](const Bound& args) {
       native_of(args[0]).set_item(args[0], args[1], args[2]);
       return Value::none();
     }},
    {"__delitem__", "self, key, /",
     [](const Bound& args) {
       native_of(args[0]).delete_item(args[0], args[1]);
       return Value::none();
     }},
    {"__getattribute__", "self, name, /", get_attribute_plainly},
    {"__setattr__", "self, name, value, /", set_attribute_plainly},
    {"__delattr__", "self, name, /", delete_attribute_plainly},
    {"__get__", "self, instance, owner=None, /", bind_descriptor},
    {"__set__", "self, instance, value, /",
     [](const Bound& args) {
       native_of(args[0]).assign(args[0], args[1], args[2]);
       return Value::none();
     }},
    {"__enter__", "self", [](const Bound& args) { return native_of(args[0]).enter(args[0]); }},
    {"__exit__", "self, kind, exception, traceback, /",
     [](const Bound& args) {
       return Value::boolean(native_of(args[0]).exit(args[0], args[2].try_as<Exception>()));
     }},
});

class SpecialMethods {
 public:
  SpecialMethods() {
    for (const NativeDefinition& method : kSpecialMethods)
      add(Symbol(method.name), method.signature, method.function);
    add_operators();
    // These two are given no instance.
    by_id[dunder().allocate.id()] =
        make_native("__new__", "cls, /, *args, **kwargs",
                    [](const Bound& args) { return new_instance(args[0], args.rest); });
    by_id[Symbol("__init_subclass__").id()] =
        make_native("__init_subclass__", "", [](const Bound& /*args*/) { return Value::none(); });
  }

  std::unordered_map<uint32_t, Value> by_id;

 private:
  void add(Symbol name, std::string_view signature, std::function<Value(const Bound&)> function) {
    by_id[name.id()] = make_native(name.text(), signature, std::move(function), &object_type());
  }

  // Types are asked with the operands in source order, and assume that theirs is one of them.
  void add_operators() {
    constexpr std::string_view kTwo = "self, other, /";
    for (size_t i = 0; i < kUnaryNames.size(); ++i) {
      add(dunder(static_cast<UnaryOp>(i)), "self", [i](const Bound& args) {
        return or_not_implemented(native_of(args[0]).unary(static_cast<UnaryOp>(i), args[0]));
      });
    }
    for (size_t i = 0; i < kCompareNames.size(); ++i) {
      add(dunder(static_cast<CompareOp>(i)), kTwo,
          [op = static_cast<CompareOp>(i)](const Bound& args) {
            if (args[0].is_number() && args[1].is_number()) return compare(op, args[0], args[1]);
            Value result = native_of(args[0]).compare(op, args[0], args[1]);
            if (!result.present() && identical(args[0], args[1]))
              result = equality_result(op, true);
            return or_not_implemented(result);
          });
    }
    for (size_t i = 0; i < kBinaryNames.size(); ++i) {
      const auto op = static_cast<BinaryOp>(i);
      const auto apply = [op](const Type& type, const Value& left, const Value& right) {
        const bool are_numbers = left.is_number() && right.is_number();
        return or_not_implemented(are_numbers ? binary(op, left, right)
                                              : type.binary(op, left, right));
      };
      add(dunder(op, Side::kLeft), kTwo,
          [apply](const Bound& args) { return apply(native_of(args[0]), args[0], args[1]); });
      add(dunder(op, Side::kRight), kTwo,
          [apply](const Bound& args) { return apply(native_of(args[0]), args[1], args[0]); });
      add(dunder(op, Side::kAugmented), kTwo, [op](const Bound& args) {
        return or_not_implemented(native_of(args[0]).binary_in_place(op, args[0], args[1]));
      });
    }
  }
};

struct NotImplementedType final : Type {
  struct Singleton final : Object {
    const Type& type() const override { return the_type<NotImplementedType>(); }
  };

  NotImplementedType() : Type("NotImplementedType") {}
  std::string repr(const Value& /*self*/) const override { return "NotImplemented"; }
};

}  // namespace

Symbol dunder(UnaryOp op) {
  static const auto names = dunders_of(kUnaryNames);
  return names[static_cast<size_t>(op)];
}

Symbol dunder(BinaryOp op, Side side) {
  static const std::array names = {dunders_of(kBinaryNames), dunders_of(kBinaryNames, "r"),
                                   dunders_of(kBinaryNames, "i")};
  return names[static_cast<size_t>(side)][static_cast<size_t>(op)];
}

Symbol dunder(CompareOp op) {
  static const auto names = dunders_of(kCompareNames);
  return names[static_cast<size_t>(op)];
}

const Value& not_implemented() {
  static const Value singleton(make_immortal<NotImplementedType::Singleton>());
  return singleton;
}

bool defines_special_method(const Type& type, Symbol name) {
  const std::string_view text = name.text();
  if (text.size() < 5 || !text.starts_with("__") || !text.ends_with("__")) return false;
  static auto& known = *new std::map<std::pair<const Type*, uint32_t>, bool>();
  const auto [answer, is_new] = known.try_emplace({&type, name.id()});
  if (is_new) {
    answer->second = std::ranges::any_of(kDefiners, [&](const Definers& definers) {
      return is_among(type.qualified_name(), definers.types) &&
             is_among(text.substr(2, text.size() - 4), definers.methods);
    });
  }
  return answer->second;
}

Value special_method(Symbol name) {
  static const auto& methods = *new SpecialMethods();
  return methods.by_id.at(name.id());
}

Value call_special(const Value& self, Symbol name, const Arguments& arguments) {
  const Type& type = type_of(self);
  const Value method = type.find_special(name);
  if (!method.present()) return {};
  if (method.is_none())
    throw TypeError("'{}' object does not support this, as its {} is None", type.name(),
                    name.text());
  if (method.is(Kind::kCallable) && method.as<Callable>().is_method())
    return call_with_first(method, self, arguments);
  return call_function(type_of(method).bind(method, self, type), arguments);
}

}  // namespace tsh::interp
