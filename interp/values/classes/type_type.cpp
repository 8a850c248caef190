// The class `type`, whose instances are the classes.

#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/dict_type.h"
#include "interp/values/left_out.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

Value tuple_of(std::span<const Type* const> types) {
  std::vector<Value> items;
  for (const Type* type : types) items.emplace_back(*type);
  return make_tuple(std::move(items));
}

Value construct_type(const Bound& args) {
  if (!args[1].present()) return Value(type_of(args[0]).class_of(args[0]));
  if (!args[0].is(Kind::kStr) || !args[1].is(Kind::kTuple) || !args[2].is(Kind::kDict))
    throw TypeError("type() takes one value, or a name, a tuple of bases and a dict of members");
  const Ref<Dict> members = make_ref<Dict>();
  members->set(make_str("__module__"), make_str("__main__"));
  members->set(make_str("__qualname__"), args[0]);
  update(*members, args[2], {});
  return make_class({args[1].as<Tuple>().items()}, members);
}

Value bases_of(const Type& type) {
  if (const auto* defined = dynamic_cast<const Class*>(&type))
    return make_tuple({defined->bases().begin(), defined->bases().end()});
  const std::vector<const Type*> mro = type.mro();
  return tuple_of(std::span(mro).subspan(1, mro.size() > 1 ? 1 : 0));
}

class TypeType final : public Type {
 public:
  TypeType() : Type("type") { set_constructor("object, bases=, members=, /", construct_type); }

  std::string repr(const Value& self) const override {
    return fmt::format("<class '{}'>", self.as<Type>().qualified_name());
  }

  // As in `list[int]`, which only annotations have a use for.
  Value get_item(const Value& self, const Value& key) const override {
    const Type& described = self.as<Type>();
    if (const Value method = described.get_class_property(Symbol("__class_getitem__"));
        method.present())
      return call_function(method, {{&key, 1}});
    const bool is_generic =
        is_among(described.native().name(), "list tuple *dict *Dict *set Counter type");
    return is_generic ? self : Type::get_item(self, key);
  }

  Value get_property(const Value& self, Symbol name) const override {
    const Type& described = self.as<Type>();
    if (const Callable* method = described.find_method(name)) return Value(*method);
    if (Value own = described.get_class_property(name); own.present()) return own;
    const std::string_view text = name.text();
    if (text == "__mro__") return tuple_of(described.mro());
    if (text == "__bases__") return bases_of(described);
    if (text == "mro") {
      return make_native("mro", "", [self](const Bound& /*args*/) {
        return make_list(collect(tuple_of(self.as<Type>().mro())));
      });
    }
    if (text == "__module__") {
      const std::string_view qualified = described.qualified_name();
      const size_t dot = qualified.rfind('.');
      return make_str(
          std::string(dot == std::string_view::npos ? "builtins" : qualified.substr(0, dot)));
    }
    if (name == dunder().dict) {
      const auto* defined = self.try_as<Class>();
      return defined != nullptr ? dict_type().shallow_copy(Value(defined->members())) : Value();
    }
    return find_in_mro(described.mro(), name);
  }

  void set_property(const Value& self, Symbol name, const Value& item) const override {
    if (is_among(name.text(), "__name__ __qualname__ __bases__ __del__"))
      throw MissingFeature<kTypeError>("tensorsh leaves out setting the {} of a class",
                                       name.text());
    members_of(self).set(str_of(name), item);
  }

  void delete_property(const Value& self, Symbol name) const override {
    if (!members_of(self).remove(str_of(name)).present()) refuse_attribute(self, name);
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    const auto* defined = self.try_as<Class>();
    return defined != nullptr ? defined->member_names() : self.as<Type>().method_names();
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    if (!self.present()) return Type::why_left_out(self, name);
    return self.as<Type>().why_left_out({}, name);
  }

 private:
  static Dict& members_of(const Value& self) {
    if (const auto* defined = self.try_as<Class>()) return defined->members();
    const Type& type = self.as<Type>();
    throw Error(
        type.qualified_name().starts_with("torch.") ? kMissingFeatureShownAs<kTypeError>
                                                    : kTypeError,
        fmt::format("the attributes of the built-in class '{}' cannot be changed", type.name()));
  }
};

}  // namespace

const Type& type_type() { return the_type<TypeType>(); }

}  // namespace tsh::interp
