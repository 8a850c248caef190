#include "interp/values/attributes.h"

#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {

Value find_in_attributes(const Ref<Dict>& attributes, Symbol name) {
  if (!attributes) return {};
  if (name.text() == "__dict__") return attributes;
  return attributes->find(make_str(std::string(name.text())));
}

void set_in_attributes(Ref<Dict>& attributes, Symbol name, const Value& item) {
  if (!attributes) attributes = make_ref<Dict>();
  attributes->set(make_str(std::string(name.text())), item);
}

std::vector<std::string_view> names_in_attributes(const Ref<Dict>& attributes) {
  std::vector<std::string_view> names;
  if (!attributes) return names;
  for (const Dict::Entry& entry : attributes->entries()) {
    if (entry.key.is(Kind::kStr)) names.push_back(entry.key.as<Str>().text());
  }
  return names;
}

Ref<Dict> copy_attributes(const Ref<Dict>& attributes, const Value& memo) {
  if (!attributes) return {};
  const Value copy =
      memo.present() ? deep_copy(attributes, memo) : dict_type().shallow_copy(attributes);
  return Ref(&copy.as<Dict>());
}

}  // namespace tsh::interp
