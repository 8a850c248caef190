#pragma once

// The instances of a script's classes, and of `object`.

#include "interp/values/type.h"

namespace tsh::interp {

// For a built-in type that can be a base: dict, list, tuple or BaseException. Otherwise null.
const Type* representation_of(const Type& native);

// The built-in __new__ and __init__. The first argument of __new__ is a class.
Value new_instance(const Value& type, const Arguments& arguments);
void initialize_native(const Value& self, const Arguments& arguments);

// What object.__getattribute__ and its kin do for an instance of a script's class. The first gives
// absent for a missing attribute.
Value get_instance_attribute(const Value& self, Symbol name);
void set_instance_attribute(const Value& self, Symbol name, const Value& item);
void delete_instance_attribute(const Value& self, Symbol name);

// As the copy module copies one without __copy__ or __deepcopy__. It is deep if there is a memo.
Value copy_instance(const Value& self, const Value& memo);

}  // namespace tsh::interp
