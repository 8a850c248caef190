#include "interp/values/classes/class.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "interp/values/attributes.h"
#include "interp/values/classes/descriptors.h"
#include "interp/values/classes/instance.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

// Longer chains of inheritance would make every attribute slow, and defining them quadratic.
constexpr size_t kMostAncestors = 500;

std::string_view text_of_member(const Dict& members, const char* name) {
  const Value text = members.find(str_of(Symbol(name)));
  return Symbol(text_argument(text, name)).text();
}

std::string_view full_name(const Dict& members) {
  return Symbol(fmt::format("{}.{}", text_of_member(members, "__module__"),
                            text_of_member(members, "__qualname__")))
      .text();
}

// The C3 linearization: each class comes before its bases, and those keep their order.
std::vector<const Type*> linearize(const Type& type, std::span<const Value> bases) {
  std::vector<std::vector<const Type*>> chains;
  std::vector<const Type*> direct;
  for (const Value& base : bases) {
    chains.push_back(base.as<Type>().mro());
    direct.push_back(&base.as<Type>());
  }
  chains.push_back(std::move(direct));
  const auto can_lead = [&](const std::vector<const Type*>& candidate) {
    return std::ranges::none_of(chains, [&](const std::vector<const Type*>& chain) {
      return std::find(chain.begin() + 1, chain.end(), candidate.front()) != chain.end();
    });
  };
  std::vector<const Type*> order = {&type};
  while (!chains.empty()) {
    const auto leader = std::ranges::find_if(chains, can_lead);
    if (leader == chains.end()) {
      throw TypeError(
          "the bases of {} have no consistent method resolution order\nhelp: name each base once, "
          "and a subclass before its own base",
          type.name());
    }
    if (order.size() > kMostAncestors)
      throw MissingFeature<kTypeError>("{} is past the limit of {} ancestors", type.name(),
                                       kMostAncestors);
    const Type* next = order.emplace_back(leader->front());
    for (std::vector<const Type*>& chain : chains) std::erase(chain, next);
    std::erase_if(chains, [](const auto& chain) { return chain.empty(); });
  }
  return order;
}

// The built-in ancestor that decides how instances are represented.
const Type& native_among(std::span<const Type* const> ancestors) {
  const Type* first = nullptr;
  const Type* representation = nullptr;
  for (const Type* ancestor : ancestors) {
    if (&ancestor->native() != ancestor || ancestor == &object_type()) continue;
    const Type* own = representation_of(*ancestor);
    if (own == nullptr) {
      throw MissingFeature<kTypeError>(
          "tensorsh leaves out subclasses of {}\nhelp: keep one in an attribute instead",
          ancestor->name());
    }
    if (first == nullptr) {
      first = ancestor;
      representation = own;
    } else if (own != representation || (own == &dict_type() && !first->derives_from(*ancestor))) {
      throw TypeError("a class cannot derive from both {} and {}", first->name(), ancestor->name());
    }
  }
  return first != nullptr ? *first : object_type();
}

// What Python does to the members without being asked.
void complete_members(Dict& members) {
  const auto member = [&](const char* name) { return members.find(str_of(Symbol(name))); };
  const auto set = [&](const char* name, Value value) {
    members.set(str_of(Symbol(name)), std::move(value));
  };
  if (member("__del__").present()) {
    throw MissingFeature<kTypeError>(
        "tensorsh leaves out __del__\nhelp: to see what is alive, call memory()");
  }
  if (member("__eq__").present() && !member("__hash__").present()) set("__hash__", Value::none());
  if (!member("__doc__").present()) set("__doc__", Value::none());
  for (const char* name : {"__init_subclass__", "__class_getitem__"}) {
    if (const Value function = member(name); function.is(Kind::kCallable))
      set(name, class_method_type().call({{&function, 1}}));
  }
  if (const Value function = member("__new__"); function.is(Kind::kCallable))
    set("__new__", static_method_type().call({{&function, 1}}));
}

// abc.ABC lists the abstract methods that each of its subclasses is left with.
void refuse_if_abstract(const Class& type) {
  const Value names = type.own_attribute(dunder().abstract_methods);
  if (!names.present() || !truthy(names)) return;
  std::set<std::string> sorted;
  for (const Value& name : Each(names)) sorted.insert(str(name));
  throw TypeError("{} is abstract, and so has no instances\nhelp: define {}", type.name(),
                  fmt::format("{}", fmt::join(sorted, ", ")));
}

}  // namespace

Value find_in_mro(std::span<const Type* const> types, Symbol name) {
  for (const Type* type : types) {
    if (Value found = type->own_attribute(name); found.present()) return found;
  }
  return {};
}

Class::Class(std::vector<Value> bases, Ref<Dict> members)
    : Type(full_name(*members)),
      qualname_(text_of_member(*members, "__qualname__")),
      bases_(std::move(bases)),
      mro_(linearize(*this, bases_)),
      native_(&native_among(std::span(mro_).subspan(1))),
      members_(std::move(members)) {
  members_->remove(str_of(Symbol("__qualname__")));
  for (const Type* type : mro_) {
    if (const auto* defined = dynamic_cast<const Class*>(type))
      inherited_members_.push_back(&defined->members());
  }
}

void Class::traverse(const ReferenceVisitor& visit) const {
  traverse_attributes(members_, visit);
  for (const Value& base : bases_) visit({Reference::Via::kUnnamed, base});
}

std::vector<std::string_view> Class::member_names() const {
  std::vector<std::string_view> names = native_->method_names();
  for (const Type* type : mro_) {
    if (const auto* defined = dynamic_cast<const Class*>(type))
      std::ranges::copy(names_in_attributes(defined->members_), std::back_inserter(names));
  }
  return names;
}

void Class::forget_owners(uint64_t change_count) const {
  owners_ = {};
  change_count_ = change_count;
  has_getattribute_ = find_special(dunder().getattribute).present();
}

const Type* Class::find_owner(Symbol name) const {
  const auto owner = std::ranges::find_if(
      mro_, [&](const Type* type) { return type->own_attribute(name).present(); });
  return owners_[name] = owner != mro_.end() ? *owner : nullptr;
}

Value Class::lookup(Symbol name) const {
  const Type* owner = owner_of(name);
  return owner != nullptr ? owner->own_attribute(name) : Value();
}

bool Class::derives_from(const Type& other) const {
  return std::ranges::find(mro_, &other) != mro_.end();
}

Value Class::own_attribute(Symbol name) const { return members_->find(str_of(name)); }

Value Class::find_special(Symbol name) const {
  const Type* owner = owner_of(name);
  const bool is_defined_by_script = owner != nullptr && &owner->native() != owner;
  return is_defined_by_script ? owner->own_attribute(name) : Value();
}

Value Class::get_class_property(Symbol name) const {
  const Value found = lookup(name);
  return found.present() ? type_of(found).bind(found, {}, *this)
                         : native_->get_class_property(name);
}

Value Class::call(const Arguments& arguments) const {
  if (native_ == &object_type()) refuse_if_abstract(*this);
  const Value self(*this);
  const Value allocate = find_special(dunder().allocate);
  Value instance = allocate.present() ? call_with_first(type_of(allocate).bind(allocate, {}, *this),
                                                        self, arguments)
                                      : new_instance(self, arguments);
  if (!is_instance(instance)) return instance;
  const Value result = call_special(instance, dunder().init, arguments);
  if (!result.present()) {
    if (!allocate.present() || native_ != &object_type()) initialize_native(instance, arguments);
  } else if (!result.is_none()) {
    throw TypeError("{}.__init__() must return None, not {}", name(), describe_type(result));
  }
  return instance;
}

std::vector<std::string_view> Class::keywords() const {
  const Value init = find_special(dunder().init);
  if (!init.is(Kind::kCallable) || !init.as<Callable>().is_script_function()) return {};
  std::vector<std::string_view> names = init.as<Callable>().keywords();
  std::erase(names, "self");
  return names;
}

Value make_class(const Arguments& arguments, Ref<Dict> members,
                 const std::function<void(const Value&)>& on_made) {
  if (std::ranges::count(arguments.keyword_names, Symbol("metaclass")) > 0)
    throw MissingFeature<kTypeError>(
        "tensorsh leaves out metaclasses\nhelp: for ABCMeta, derive from abc.ABC");
  std::vector<Value> bases(arguments.positional.begin(), arguments.positional.end());
  for (const Value& base : bases) {
    if (base.try_as<Type>() == nullptr)
      throw TypeError("a base must be a class, not {}", describe_type(base));
  }
  if (bases.empty()) bases.emplace_back(object_type());
  complete_members(*members);
  const Ref<Class> made = make_ref<Class>(std::move(bases), std::move(members));
  if (on_made) on_made(made);

  for (const auto& [name, member] : made->members().items())
    call_special(member, Symbol("__set_name__"), {std::array<Value, 2>{made, name}});
  const std::vector<const Type*> mro = made->mro();
  const Value announce = find_in_mro(std::span(mro).subspan(1), Symbol("__init_subclass__"));
  call_function(type_of(announce).bind(announce, {}, *made),
                {{}, arguments.keyword_names, arguments.keyword_values});
  return made;
}

}  // namespace tsh::interp
