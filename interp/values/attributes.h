#pragma once

// An instance's __dict__. Its owner keeps it in a Ref that is null until it is needed.

#include "interp/values/dict.h"

namespace tsh::interp {

// Absent if there is none. The name __dict__ gives the dict itself.
Value find_in_attributes(const Ref<Dict>& attributes, Symbol name);
void set_in_attributes(Ref<Dict>& attributes, Symbol name, const Value& item);
std::vector<std::string_view> names_in_attributes(const Ref<Dict>& attributes);

// For the copy module. The copy is deep if there is a memo.
Ref<Dict> copy_attributes(const Ref<Dict>& attributes, const Value& memo = {});

}  // namespace tsh::interp
