#include "interp/values/classes/instance.h"

#include <algorithm>

#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/dict_type.h"
#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/sequence.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// A value of a built-in kind that has a script's class, and so a __dict__. Code that knows only the
// built-in kind can use it as one.
template <typename Native>
class InstanceOf final : public Native {
 public:
  template <typename... Parts>
  explicit InstanceOf(const Type& of_class, Parts&&... parts)
      : Native(std::forward<Parts>(parts)...), class_(of_class) {}

  const Type& type() const override { return class_.as<Type>(); }

  Ref<Dict>* instance_dict() override {
    if constexpr (std::is_same_v<Native, Dict>) return &this->attributes;
    Ref<Dict>* inherited = Native::instance_dict();
    return inherited != nullptr ? inherited : &attributes_;
  }

  void traverse(const ReferenceVisitor& visit) const override {
    Native::traverse(visit);
    traverse_attributes(attributes_, visit);
    visit({Reference::Via::kAttribute, class_, {}, "__class__"});
  }

 private:
  const Value class_;
  Ref<Dict> attributes_;  // Unless `Native` has its own.
};

// `object()` is the usual way to make a value that equals nothing else.
class ObjectType final : public Type {
 public:
  struct Bare final : Object {
    const Type& type() const override { return object_type(); }
  };

  ObjectType() : Type("object") {
    set_constructor("", [](const Bound& /*args*/) { return Value(make_ref<Bare>()); });
  }

  Value shallow_copy(const Value& /*self*/) const override { return make_ref<Bare>(); }
};

const Class& class_of_instance(const Value& self) {
  return static_cast<const Class&>(type_of(self));
}

// Whether __slots__ let an instance have that attribute.
bool has_room_for(const Class& type, Symbol name) {
  if (!type.find_special(dunder().slots).present()) return true;
  return std::ranges::any_of(type.mro(), [&](const Type* ancestor) {
    if (&ancestor->native() == ancestor) return false;
    const Value slots = ancestor->own_attribute(dunder().slots);
    return !slots.present() || contains(slots, str_of(name)) ||
           contains(slots, str_of(dunder().dict));
  });
}

// Whether reading a member of the class goes before an instance's attribute of the same name.
bool outranks_instance(const Value& member) {
  const Type& type = type_of(member);
  return type.is_data_descriptor() &&
         (!is_class_instance(member) || type.find_special(dunder().get).present());
}

void copy_state(const Value& from, const Value& to, const Value& memo) {
  Value state = call_special(from, Symbol("__getstate__"));
  if (!state.present()) state = get_own_attribute(*instance_dict_of(from), dunder().dict);
  if (memo.present()) state = deep_copy(state, memo);
  if (state.is_none() || call_special(to, Symbol("__setstate__"), {{&state, 1}}).present()) return;
  update(get_own_attribute(*instance_dict_of(to), dunder().dict).as<Dict>(), state, {});
}

}  // namespace

const Type& object_type() { return the_type<ObjectType>(); }

const Type* representation_of(const Type& native) {
  if (&native == &list_type() || &native == &the_type<TupleType>()) return &native;
  for (const Type* family : {&dict_type(), &exception_type(kBaseException)}) {
    if (native.derives_from(*family)) return family;
  }
  return nullptr;
}

Value new_instance(const Value& type, const Arguments& arguments) {
  const auto* of_class = type.try_as<Type>();
  if (of_class == nullptr) throw TypeError("__new__ needs a class, not {}", describe_type(type));
  const Type& native = of_class->native();
  if (&native == of_class)
    return native.call(&native == &the_type<TupleType>() ? arguments : Arguments());
  if (&native == &object_type()) return make_ref<InstanceOf<Object>>(*of_class);
  if (&native == &list_type()) return make_ref<InstanceOf<List>>(*of_class, std::vector<Value>());
  if (native.derives_from(dict_type())) return make_ref<InstanceOf<Dict>>(*of_class, native);
  const Value model = native.call({arguments.positional});
  if (auto* exception = model.try_as<Exception>())
    return make_ref<InstanceOf<Exception>>(*of_class, exception->error_class, exception->args());
  return make_ref<InstanceOf<Tuple>>(*of_class, collect(model), the_type<TupleType>());
}

void initialize_native(const Value& self, const Arguments& arguments) {
  if (!is_class_instance(self) || self.is(Kind::kTuple)) return;
  const Type& native = type_of(self).native();
  if (&native == &object_type()) {
    if (arguments.positional.empty() && arguments.keyword_names.empty()) return;
    throw TypeError("{}() takes no arguments, or passes some on to object.__init__",
                    type_name(self));
  }
  const Value model = native.call(arguments);
  if (self.is(Kind::kList)) {
    self.as<List>().items = std::move(model.as<List>().items);
  } else if (self.is(Kind::kDict)) {
    // Those of a defaultdict hold its factory.
    if (const Ref<Dict>& attributes = model.as<Dict>().attributes)
      update(get_own_attribute(self.as<Dict>().attributes, dunder().dict).as<Dict>(), attributes,
             {});
    update(self.as<Dict>(), model, {});
  } else {
    self.as<Exception>().args() = model.as<Exception>().args();
  }
}

Value get_instance_attribute(const Value& self, Symbol name) {
  const Class& type = class_of_instance(self);
  if (name == dunder().class_of) return Value(type);
  const Value found = type.lookup(name);
  if (!found.present() || !outranks_instance(found)) {
    if (Value own = get_own_attribute(*instance_dict_of(self), name); own.present()) return own;
  }
  return found.present() ? type_of(found).bind(found, self, type)
                         : type.native().get_property(self, name);
}

void set_instance_attribute(const Value& self, Symbol name, const Value& item) {
  const Class& type = class_of_instance(self);
  if (const Value found = type.lookup(name); found.present() && type_of(found).is_data_descriptor())
    return type_of(found).assign(found, self, item);
  if (!has_room_for(type, name))
    throw AttributeError("{} is not among the __slots__ of {}", quote(name.text()), type.name());
  type.native().set_property(self, name, item);
}

void delete_instance_attribute(const Value& self, Symbol name) {
  const Class& type = class_of_instance(self);
  if (const Value found = type.lookup(name); found.present() && type_of(found).is_data_descriptor())
    return type_of(found).assign(found, self, {});
  object_type().delete_property(self, name);
}

Value copy_instance(const Value& self, const Value& memo) {
  for (const char* method : {"__reduce__", "__reduce_ex__"}) {
    if (type_of(self).find_special(Symbol(method)).present())
      throw MissingFeature<kTypeError>(
          "tensorsh leaves out copying by {}\nhelp: define __copy__ and __deepcopy__", method);
  }
  const auto copied = [&](const Value& part) {
    return memo.present() ? deep_copy(part, memo) : part;
  };
  // A tuple and an exception are made with their parts. The rest are filled later, as they may be
  // among their own.
  std::vector<Value> parts;
  if (self.is(Kind::kTuple)) parts = {copied(make_tuple(collect(self)))};
  if (auto* exception = self.try_as<Exception>())
    parts = collect(copied(make_tuple(exception->args())));
  Value copy = new_instance(Value(type_of(self)), {parts});
  if (memo.present()) remember_copy(memo, self, copy);
  copy_state(self, copy, memo);
  if (self.is(Kind::kList))
    copy.as<List>().items = collect(copied(make_list(self.as<List>().items)));
  if (self.is(Kind::kDict)) {
    for (const auto& [key, item] : self.as<Dict>().items())
      copy.as<Dict>().set(copied(key), copied(item));
  }
  return copy;
}

}  // namespace tsh::interp
