#pragma once

// What the language's operators and builtins do to any value, with Python's rules and errors.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interp/values/type.h"

namespace tsh::interp {

std::string_view type_name(const Value& value);

std::string repr(const Value& value);
std::string str(const Value& value);
std::string format_value(const Value& value, std::string_view spec);

bool truthy(const Value& value);
bool identical(const Value& a, const Value& b);  // `is`.
bool equal(const Value& a, const Value& b);      // As containers compare: identical, or `==`.
uint64_t hash(const Value& value);
int64_t to_index(const Value& value);
double to_double(const Value& value);

Value unary(UnaryOp op, const Value& operand);
Value binary(BinaryOp op, const Value& left, const Value& right);
Value binary_in_place(BinaryOp op, const Value& left, const Value& right);
Value compare(CompareOp op, const Value& left, const Value& right);

int64_t length(const Value& value);
Ref<Iterator> iterate(const Value& value);
std::vector<Value> collect(const Value& iterable);
bool contains(const Value& container, const Value& item);
Value get_item(const Value& container, const Value& key);
void set_item(const Value& container, const Value& key, const Value& item);
void delete_item(const Value& container, const Value& key);

// Binds methods to their receiver. The first returns absent where the second raises an
// AttributeError that suggests a near name.
Value find_attribute(const Value& value, Symbol name);
Value get_attribute(const Value& value, Symbol name);
void set_attribute(const Value& value, Symbol name, const Value& item);
std::vector<std::string_view> attribute_names(const Value& value);

Value call(const Value& callee, const Arguments& arguments);

Value deep_copy(const Value& value, const Value& memo);

}  // namespace tsh::interp
