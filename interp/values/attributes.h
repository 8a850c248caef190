#pragma once

// An instance's __dict__. Its owner keeps it in a Ref that is null until it is needed.

#include "interp/values/dict.h"

namespace tsh::interp {

// Null if the value can have none.
inline Ref<Dict>* instance_dict_of(const Value& value) {
  return value.is_object() ? value.as<Object>().instance_dict() : nullptr;
}

const Value& str_of(Symbol name);  // Always the same object.

// Absent if there is none.
Value find_in_attributes(const Ref<Dict>& attributes, Symbol name);
void set_in_attributes(Ref<Dict>& attributes, Symbol name, const Value& item);
// The same, but the name __dict__ stands for the dict itself.
Value get_own_attribute(Ref<Dict>& attributes, Symbol name);
void set_own_attribute(Ref<Dict>& attributes, Symbol name, const Value& item);
void traverse_attributes(const Ref<Dict>& attributes, const ReferenceVisitor& visit);
std::vector<std::string_view> names_in_attributes(const Ref<Dict>& attributes);

// As a script would read them: an nn.Module keeps its parameters, buffers and children in dicts of
// their own, and those are opened. `visit` may run no script code.
void for_each_attribute(const Ref<Dict>& attributes,
                        const std::function<void(std::string_view name, const Value& item)>& visit);
// For the copy module. The copy is deep if there is a memo.
Ref<Dict> copy_attributes(const Ref<Dict>& attributes, const Value& memo = {});

}  // namespace tsh::interp
