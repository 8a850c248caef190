// collections.defaultdict. Its default_factory is its only attribute.

#include "interp/values/attributes.h"
#include "interp/values/dict_type.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"

namespace tsh::interp {
namespace {

constexpr std::string_view kFactory = "default_factory";

Value factory_of(const Value& self) {
  const Value factory = find_in_attributes(self.as<Dict>().attributes, Symbol(kFactory));
  return factory.present() ? factory : Value::none();
}

Value construct_default_dict(const Bound& args) {
  if (!args[0].is_none() && !is_callable(args[0])) {
    throw TypeError(
        "defaultdict's first argument makes missing items, so it cannot be {}\nhelp: pass a "
        "function such as list or int, or None",
        describe_type(args[0]));
  }
  const Ref<Dict> dict = make_ref<Dict>(default_dict_type());
  set_in_attributes(dict->attributes, Symbol(kFactory), args[0]);
  update(*dict, args[1], args.rest);
  return dict;
}

class DefaultDictType final : public DictType {
 public:
  DefaultDictType() : DictType("collections.defaultdict") {
    set_constructor("default_factory=None, source=, /, **items", construct_default_dict);
  }

  std::string repr(const Value& self) const override {
    const NestingGuard guard;
    return fmt::format("{}({}, {})", type_name(self), interp::repr(factory_of(self)),
                       DictType::repr(self));
  }

  Value get_property(const Value& self, Symbol name) const override {
    return name.text() == kFactory ? factory_of(self) : Value();
  }
  void set_property(const Value& self, Symbol name, const Value& item) const override {
    if (name.text() != kFactory) return DictType::set_property(self, name, item);
    set_in_attributes(self.as<Dict>().attributes, name, item);
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {kFactory};
  }

  Ref<Dict> empty_like(const Dict& model) const override {
    Ref<Dict> dict = DictType::empty_like(model);
    dict->attributes = copy_attributes(model.attributes);
    return dict;
  }

 protected:
  Value missing(const Value& self, const Value& key) const override {
    const Value factory = factory_of(self);
    if (factory.is_none()) return DictType::missing(self, key);
    // The factory may rebind the variables that the caller's references point into.
    const auto [dict, own_key] = std::pair(self, key);
    const NestingGuard guard;
    Value item = interp::call(factory, {});
    dict.as<Dict>().set(own_key, item);
    return item;
  }
};

}  // namespace

const Type& default_dict_type() { return the_type<DefaultDictType>(); }

}  // namespace tsh::interp
