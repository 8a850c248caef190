#include "interp/values/attributes.h"

#include <deque>

#include "interp/values/classes/special_methods.h"
#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {

const Value& str_of(Symbol name) {
  static auto& strs = *new std::deque<Value>();  // By symbol id.
  if (name.id() >= strs.size()) strs.resize(name.id() + 1);
  Value& known = strs[name.id()];
  if (!known.present()) known = make_str(std::string(name.text()));
  return known;
}

Value find_in_attributes(const Ref<Dict>& attributes, Symbol name) {
  // The copy keeps the dict alive, should a key's __eq__ give its owner another.
  return attributes ? Ref(attributes)->find(str_of(name)) : Value();
}

void set_in_attributes(Ref<Dict>& attributes, Symbol name, const Value& item) {
  if (!attributes) attributes = make_ref<Dict>();
  Ref(attributes)->set(str_of(name), item);
}

Value get_own_attribute(Ref<Dict>& attributes, Symbol name) {
  if (name != dunder().dict) return find_in_attributes(attributes, name);
  if (!attributes) attributes = make_ref<Dict>();
  return attributes;
}

void set_own_attribute(Ref<Dict>& attributes, Symbol name, const Value& item) {
  if (name == dunder().class_of)
    throw MissingFeature<kTypeError>("tensorsh leaves out assigning to __class__");
  if (name != dunder().dict) return set_in_attributes(attributes, name, item);
  if (!item.is(Kind::kDict))
    throw TypeError("__dict__ must be a dict, not {}", describe_type(item));
  attributes = Ref(&item.as<Dict>());
}

void traverse_attributes(const Ref<Dict>& attributes, const ReferenceVisitor& visit) {
  if (attributes) visit({Reference::Via::kNamespace, attributes});
}

std::vector<std::string_view> names_in_attributes(const Ref<Dict>& attributes) {
  std::vector<std::string_view> names;
  if (!attributes) return names;
  for (const Dict::Entry& entry : attributes->entries()) {
    if (entry.key.is(Kind::kStr)) names.push_back(entry.key.as<Str>().symbol().text());
  }
  return names;
}

void for_each_attribute(
    const Ref<Dict>& attributes,
    const std::function<void(std::string_view name, const Value& item)>& visit) {
  if (!attributes) return;
  for (const Dict::Entry& entry : attributes->entries()) {
    const auto* name = entry.key.try_as<Str>();
    if (name == nullptr) continue;
    if (!entry.item.is(Kind::kDict) || !is_among(name->text(), "_parameters _buffers _modules")) {
      visit(name->text(), entry.item);
      continue;
    }
    for (const Dict::Entry& member : entry.item.as<Dict>().entries()) {
      if (member.key.is(Kind::kStr)) visit(member.key.as<Str>().text(), member.item);
    }
  }
}

Ref<Dict> copy_attributes(const Ref<Dict>& attributes, const Value& memo) {
  if (!attributes) return {};
  const Value copy =
      memo.present() ? deep_copy(attributes, memo) : dict_type().shallow_copy(attributes);
  if (!copy.is(Kind::kDict)) throw TypeError("the copy of a __dict__ is {}", describe_type(copy));
  return Ref(&copy.as<Dict>());
}

}  // namespace tsh::interp
