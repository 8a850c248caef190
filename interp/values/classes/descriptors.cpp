#include "interp/values/classes/descriptors.h"

#include <algorithm>

#include "interp/values/classes/class.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// An object that is no more than a few values.
template <size_t Count>
struct Wrapper final : Object {
  Wrapper(const Type& of_type, std::array<Value, Count> values)
      : own_type(of_type), parts(std::move(values)) {}

  const Type& type() const override { return own_type; }
  void traverse(const ReferenceVisitor& visit) const override {
    for (const Value& part : parts) visit({Reference::Via::kUnnamed, part});
  }

  const Type& own_type;
  const std::array<Value, Count> parts;
};

class PropertyType final : public Type {
 public:
  PropertyType() : Type("property") {
    set_constructor("fget=None, fset=None, fdel=None, doc=None", [](const Bound& args) {
      return Value(make_ref<Property>(property_type(), std::array{args[0], args[1], args[2]}));
    });
    add_methods({{"getter", "self, function, /", replace<kGet>},
                 {"setter", "self, function, /", replace<kSet>},
                 {"deleter", "self, function, /", replace<kDelete>}});
  }

  Value get_property(const Value& self, Symbol name) const override {
    constexpr std::array<std::string_view, 3> kNames = {"fget", "fset", "fdel"};
    const auto* found = std::ranges::find(kNames, name.text());
    return found != kNames.end() ? self.as<Property>().parts[found - kNames.begin()] : Value();
  }

  bool is_data_descriptor() const override { return true; }

  Value bind(const Value& self, const Value& instance, const Type& /*owner*/) const override {
    return instance.present() ? call_function(function_of(self, kGet, instance), {{&instance, 1}})
                              : self;
  }

  void assign(const Value& self, const Value& instance, const Value& item) const override {
    call_with_first(function_of(self, item.present() ? kSet : kDelete, instance), instance,
                    {{&item, item.present() ? 1U : 0U}});
  }

 private:
  using Property = Wrapper<3>;
  enum Access : uint8_t { kGet, kSet, kDelete };

  template <Access Which>
  static Value replace(const Bound& args) {
    std::array functions = args[0].as<Property>().parts;
    functions[Which] = args[1];
    return make_ref<Property>(property_type(), std::move(functions));
  }

  static const Value& function_of(const Value& self, Access access, const Value& instance) {
    const std::array<Value, 3>& functions = self.as<Property>().parts;
    if (!functions[access].is_none()) return functions[access];
    constexpr std::array kNames = {"getter", "setter", "deleter"};
    const auto* getter = functions[kGet].try_as<Callable>();
    throw AttributeError("property {}of '{}' object has no {}",
                         getter != nullptr ? quote(getter->name()) + " " : "", type_name(instance),
                         kNames[access]);
  }
};

template <bool TakesClass>
class MethodKindType final : public Type {
 public:
  MethodKindType() : Type(TakesClass ? "classmethod" : "staticmethod") {
    set_constructor("function, /", [](const Bound& args) {
      return Value(make_ref<Wrapper<1>>(the_type<MethodKindType>(), std::array{args[0]}));
    });
  }

  Value get_property(const Value& self, Symbol name) const override {
    return is_among(name.text(), "__func__ __wrapped__") ? function_of(self) : Value();
  }

  Value bind(const Value& self, const Value& /*instance*/, const Type& owner) const override {
    if (!TakesClass) return function_of(self);
    const auto* function = function_of(self).template try_as<Callable>();
    if (function != nullptr) return bind_method(*function, Value(owner));
    return make_native(name(), "*args, **kwargs", [self, type = Value(owner)](const Bound& args) {
      return call_with_first(function_of(self), type, args.rest);
    });
  }

  bool has_callable_instances() const override { return !TakesClass; }

  Value call_instance(const Value& self, const Arguments& arguments) const override {
    return TakesClass ? Type::call_instance(self, arguments)
                      : call_function(function_of(self), arguments);
  }

 private:
  static const Value& function_of(const Value& self) { return self.as<Wrapper<1>>().parts[0]; }
};

// The parser gives `super()` its two arguments: the class around it, and the method's first.
class SuperType final : public Type {
 public:
  SuperType() : Type("super") { set_constructor("type=, instance=, /", construct); }

  Value get_property(const Value& self, Symbol name) const override {
    const auto& [after, subject] = self.as<Wrapper<2>>().parts;
    const bool is_of_class = is_subclass(subject, after);
    const Type& owner = is_of_class ? subject.as<Type>() : type_of(subject);
    const std::vector<const Type*> mro = owner.mro();
    const auto here = std::ranges::find(mro, &after.as<Type>());
    const Value found = here != mro.end() ? find_in_mro({here + 1, mro.end()}, name) : Value();
    return found.present() ? type_of(found).bind(found, is_of_class ? Value() : subject, owner)
                           : Value();
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    return self.present() ? self.as<Wrapper<2>>().parts[0].as<Type>().why_left_out({}, name) : "";
  }

 private:
  static bool is_subclass(const Value& subject, const Value& base) {
    const auto* type = subject.try_as<Type>();
    return type != nullptr && type->derives_from(base.as<Type>());
  }

  static Value construct(const Bound& args) {
    if (!args[1].present())
      throw RuntimeError(
          "super() works only in a method\nhelp: elsewhere, write super(Class, instance)");
    const auto* type = args[0].try_as<Type>();
    if (type == nullptr) throw TypeError("super() needs a class, not {}", describe_type(args[0]));
    if (!type_of(args[1]).derives_from(*type) && !is_subclass(args[1], args[0])) {
      throw TypeError("super({0}, …) needs an instance or a subclass of {0}, not {1}", type->name(),
                      describe_type(args[1]));
    }
    return make_ref<Wrapper<2>>(super_type(), std::array{args[0], args[1]});
  }
};

}  // namespace

const Type& property_type() { return the_type<PropertyType>(); }
const Type& static_method_type() { return the_type<MethodKindType<false>>(); }
const Type& class_method_type() { return the_type<MethodKindType<true>>(); }
const Type& super_type() { return the_type<SuperType>(); }

}  // namespace tsh::interp
