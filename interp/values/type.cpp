#include "interp/values/type.h"

#include <algorithm>
#include <bit>

#include "interp/values/attributes.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// The class of None, or of Ellipsis.
template <Kind Instance>
struct SingletonType final : Type {
  static constexpr bool kIsNone = Instance == Kind::kNone;

  SingletonType() : Type(kIsNone ? "NoneType" : "ellipsis") {}

  std::string repr(const Value&) const override { return kIsNone ? "None" : "Ellipsis"; }
  bool truthy(const Value&) const override { return !kIsNone; }
  // CPython's hash of None, which decides its place in a set.
  uint64_t hash(const Value&) const override { return 0xFCA86420; }
};

struct IteratorType final : Type {
  IteratorType() : Type("iterator") {}
};

}  // namespace

const Type& Iterator::type() const { return the_type<IteratorType>(); }

const Type& type_of_immediate(const Value& value) {
  switch (value.kind()) {
    case Kind::kInt:
      return int_type();
    case Kind::kFloat:
      return float_type();
    case Kind::kBool:
      return bool_type();
    case Kind::kEllipsis:
      return the_type<SingletonType<Kind::kEllipsis>>();
    default:
      return the_type<SingletonType<Kind::kNone>>();
  }
}

const Type& Type::type() const { return type_type(); }

std::string_view Type::name() const {
  return qualified_name_.substr(qualified_name_.rfind('.') + 1);
}

bool Type::derives_from(const Type& other) const {
  for (const Type* ancestor = this; ancestor != nullptr; ancestor = ancestor->base_) {
    if (ancestor == &other) return true;
  }
  return &other == &object_type();
}

std::vector<const Type*> Type::mro() const {
  std::vector<const Type*> order;
  for (const Type* ancestor = this; ancestor != nullptr; ancestor = ancestor->base_)
    order.push_back(ancestor);
  if (this != &object_type()) order.push_back(&object_type());
  return order;
}

bool Type::is_instance(const Value& value) const { return type_of(value).derives_from(*this); }

Value Type::call(const Arguments& arguments) const {
  if (!constructor_) throw TypeError("the class '{}' cannot be called", qualified_name_);
  return constructor_->call(arguments);
}

Value Type::call_instance(const Value& self, const Arguments& /*arguments*/) const {
  if (is_opaque()) throw MissingFeature<kTypeError>("tensorsh cannot call {}", repr(self));
  throw TypeError("'{}' object is not callable", type_name(self));
}

std::string Type::repr(const Value& self) const {
  return fmt::format("<{} object>", type_of(self).qualified_name());
}

std::string Type::str(const Value& self) const { return interp::repr(self); }

std::string Type::format(const Value& self, std::string_view spec) const {
  if (spec.empty()) return interp::str(self);
  throw TypeError(
      "{} takes no format spec, but got {}\nhelp: to pad its text, convert it first: "
      "{{value!s:>10}}",
      describe_type(self), quote(spec));
}

uint64_t Type::hash(const Value& self) const {
  // The low bits of an address are always zero, so rotate them away (CPython's _Py_HashPointer).
  return std::rotr(reinterpret_cast<uintptr_t>(self.counted()), 4);
}

Value Type::binary(BinaryOp, const Value&, const Value&) const { return {}; }
Value Type::binary_in_place(BinaryOp, const Value&, const Value&) const { return {}; }
Value Type::compare(CompareOp, const Value&, const Value&) const { return {}; }

int64_t Type::length(const Value& self) const {
  throw TypeError("'{}' object has no len()", type_name(self));
}

Ref<Iterator> Type::iterate(const Value& self) const {
  if (auto* iterator = self.try_as<Iterator>()) return Ref(iterator);
  throw TypeError(
      "'{}' object is not iterable{}", type_name(self),
      self.is(Kind::kInt) ? fmt::format("\nhelp: to count, use range({})", self.as_int()) : "");
}

Ref<Iterator> Type::iterate_reversed(const Value& self) const {
  throw TypeError("'{}' object is not reversible", type_name(self));
}

bool Type::contains(const Value& self, const Value& item) const {
  // By this type's own iterator: list.__contains__ ignores a subclass's __iter__.
  const Ref<Iterator> items = iterate(self);
  for (Value candidate = items->next(); candidate.present(); candidate = items->next()) {
    if (equal(candidate, item)) return true;
  }
  return false;
}

Value Type::get_item(const Value& self, const Value&) const {
  throw TypeError(
      "'{}' object is not subscriptable{}", type_name(self),
      self.is(Kind::kCallable)
          ? fmt::format("\nhelp: to call it, use parentheses: {}(...)", self.as<Callable>().name())
          : "");
}

void Type::set_item(const Value& self, const Value&, const Value&) const {
  throw TypeError("'{}' object does not support item assignment", type_name(self));
}

void Type::delete_item(const Value& self, const Value&) const {
  throw TypeError("'{}' object does not support item deletion", type_name(self));
}

Value Type::own_attribute(Symbol attribute) const {
  if (const Callable* method = own_method(attribute)) return Value(*method);
  if (attribute == dunder().hash &&
      is_among(qualified_name_, "list set bytearray dict collections.*"))
    return Value::none();
  return defines_special_method(*this, attribute) ? special_method(attribute) : Value();
}

Value Type::get_property(const Value& self, Symbol attribute) const {
  Ref<Dict>* attributes = instance_dict_of(self);
  return attributes != nullptr ? get_own_attribute(*attributes, attribute) : Value();
}

void Type::set_property(const Value& self, Symbol attribute, const Value& item) const {
  Ref<Dict>* attributes = instance_dict_of(self);
  if (attributes != nullptr) return set_own_attribute(*attributes, attribute, item);
  throw AttributeError("cannot set the attribute {} of {}", quote(attribute.text()),
                       describe_type(self));
}

void Type::delete_property(const Value& self, Symbol attribute) const {
  const Value own = native().get_property(self, dunder().dict);
  if (own.is(Kind::kDict) && own.as<Dict>().remove(str_of(attribute)).present()) return;
  throw AttributeError("cannot delete attribute '{}' of '{}'", attribute.text(), type_name(self));
}

std::vector<std::string_view> Type::property_names(const Value& self) const {
  const Ref<Dict>* attributes = instance_dict_of(self);
  return names_in_attributes(attributes != nullptr ? *attributes : Ref<Dict>());
}

Value Type::bind(const Value& self, const Value& /*instance*/, const Type& /*owner*/) const {
  return self;
}

std::vector<std::string_view> Type::method_names() const {
  std::vector<std::string_view> names;
  for (const Symbol symbol : method_symbols_) names.push_back(symbol.text());
  if (base_ != nullptr) std::ranges::copy(base_->method_names(), std::back_inserter(names));
  return names;
}

std::string Type::why_left_out(const Value&, Symbol attribute) const {
  return why_left_out_of_class(*this, attribute.text());
}

Value Type::enter(const Value& self) const {
  throw TypeError("'{}' object cannot be used in a with statement", type_name(self));
}

// A value that cannot change serves as its own copy.
Value Type::shallow_copy(const Value& self) const {
  if (self.try_as<Iterator>() == nullptr) return self;
  // Python copies any iterator but a generator.
  throw Error(
      name() == "generator" ? kTypeError : kMissingFeatureShownAs<kTypeError>,
      fmt::format("{} cannot be copied\nhelp: to go through its items twice, keep them in a list()",
                  describe_type(self)));
}

Value Type::deep_copy(const Value& self, const Value&) const { return shallow_copy(self); }

void Type::add_method(Symbol name, Ref<Callable> method) {
  if (!std::exchange(methods_[name], std::move(method))) method_symbols_.push_back(name);
}

const Callable* Type::first_look_up(Symbol name) const {
  Ref<Callable> method = make_method(name);
  return (methods_[name] = std::move(method)).get();
}

void Type::add_methods(std::span<const NativeDefinition> methods) {
  for (const NativeDefinition& method : methods) {
    add_method(Symbol(method.name), make_native(method, this));
  }
}

void Type::set_constructor(std::string_view signature, NativeFunction function) {
  constructor_ = make_native(name(), signature, function);
}

}  // namespace tsh::interp
