#include "interp/values/type.h"

#include <bit>

#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"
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

class TypeType final : public Type {
 public:
  TypeType() : Type("type") {
    set_constructor("object, /",
                    [](const Bound& args) { return Value(type_of(args[0]).class_of(args[0])); });
  }

  std::string repr(const Value& self) const override {
    return fmt::format("<class '{}'>", self.as<Type>().qualified_name());
  }

  Value get_property(const Value& self, Symbol name) const override {
    const Type& described = self.as<Type>();
    if (const Callable* method = described.find_method(name)) return Value(*method);
    if (name.text() == "__module__") {
      const std::string_view qualified = described.qualified_name();
      const size_t dot = qualified.rfind('.');
      return make_str(
          std::string(dot == std::string_view::npos ? "builtins" : qualified.substr(0, dot)));
    }
    return described.get_class_property(name);
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    return self.as<Type>().method_names();
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    const std::string reason = self.as<Type>().why_left_out({}, name);
    return reason.empty() ? Type::why_left_out(self, name) : reason;
  }
};

}  // namespace

const Type& Iterator::type() const { return the_type<IteratorType>(); }

const Type& type_type() { return the_type<TypeType>(); }

const Type& type_of(const Value& value) {
  if (value.is_object()) return value.as<Object>().type();
  switch (value.kind()) {
    case Kind::kTensor:
      return tensor_type();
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
  return false;
}

bool Type::is_instance(const Value& value) const { return type_of(value).derives_from(*this); }

Value Type::call(const Arguments& arguments) const {
  if (!constructor_) throw TypeError("the class '{}' cannot be called", qualified_name_);
  return constructor_->call(arguments);
}

std::string Type::repr(const Value&) const { return fmt::format("<{} object>", qualified_name_); }

std::string Type::format(const Value& self, std::string_view spec) const {
  if (spec.empty()) return str(self);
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

int64_t Type::length(const Value&) const { throw TypeError("'{}' object has no len()", name()); }

Ref<Iterator> Type::iterate(const Value& self) const {
  if (auto* iterator = self.try_as<Iterator>()) return Ref(iterator);
  throw TypeError(
      "'{}' object is not iterable{}", name(),
      self.is(Kind::kInt) ? fmt::format("\nhelp: to count, use range({})", self.as_int()) : "");
}

Ref<Iterator> Type::iterate_reversed(const Value&) const {
  throw TypeError("'{}' object is not reversible", name());
}

bool Type::contains(const Value& self, const Value& item) const {
  for (const Value& candidate : Each(self)) {
    if (equal(candidate, item)) return true;
  }
  return false;
}

Value Type::get_item(const Value& self, const Value&) const {
  if (const auto* type = self.try_as<Type>();
      type != nullptr && is_among(type->name(), "list tuple *dict *Dict *set Counter type"))
    throw MissingFeature<kTypeError>("tensorsh leaves out {}[...], but for annotations",
                                     type->name());
  throw TypeError(
      "'{}' object is not subscriptable{}", name(),
      self.is(Kind::kCallable)
          ? fmt::format("\nhelp: to call it, use parentheses: {}(...)", self.as<Callable>().name())
          : "");
}

void Type::set_item(const Value&, const Value&, const Value&) const {
  throw TypeError("'{}' object does not support item assignment", name());
}

void Type::delete_item(const Value&, const Value&) const {
  throw TypeError("'{}' object does not support item deletion", name());
}

void Type::set_property(const Value& self, Symbol attribute, const Value&) const {
  if (is_among(name(), "function module") || self.try_as<Exception>() != nullptr)
    throw MissingFeature<kAttributeError>("tensorsh leaves out setting the attributes of {}",
                                          describe_type(self));
  throw AttributeError("cannot set the attribute {} of {}", quote(attribute.text()),
                       describe_type(self));
}

std::vector<std::string_view> Type::method_names() const {
  std::vector<std::string_view> names;
  for (const Type* owner = this; owner != nullptr; owner = owner->base_) {
    for (const Symbol symbol : owner->method_symbols_) names.push_back(symbol.text());
  }
  return names;
}

std::string Type::why_left_out(const Value&, Symbol attribute) const {
  return why_left_out_of_class(*this, attribute.text());
}

Value Type::enter(const Value&) const {
  throw TypeError("'{}' object cannot be used in a with statement", name());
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
  if (name.id() >= methods_.size()) methods_.resize(name.id() + 1);
  if (!methods_[name.id()]) method_symbols_.push_back(name);
  methods_[name.id()] = std::move(method);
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
