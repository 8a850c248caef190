#pragma once

// What the language's operators and builtins do to any value, with Python's rules and errors.
//
// Any of them can run a script's special methods, which may change or free anything. So a caller
// owns the values that it passes, and holds no span into a list or a dict across the call.

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interp/values/type.h"

namespace tsh::interp {

std::string_view type_name(const Value& value);
std::string describe_type(const Value& value);  // For messages: "an int", "a list" or "None".

std::string repr(const Value& value);
std::string str(const Value& value);
// A key as it would be typed, or else its class in angle brackets. It runs no script code.
std::string key_text(const Value& key);
std::string format_value(const Value& value, std::string_view spec);

bool truthy(const Value& value);
bool identical(const Value& a, const Value& b);  // `is`.
bool equal(const Value& a, const Value& b);      // `is` or `==`: PyObject_RichCompareBool.
uint64_t hash(const Value& value);
int64_t to_index(const Value& value);
double to_double(const Value& value);
Value to_number(const Value& value);  // A bool, int or float.

// Call before refusing a value for its type. A checkpoint's placeholder may stand for a value that
// would be accepted, so it is refused as a missing feature, which no script can catch.
void refuse_if_opaque(const Value& value);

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

// Both bind a method to its receiver. For a missing attribute find_attribute returns absent, while
// get_attribute raises MissingFeature, or else an AttributeError that suggests a similar name.
Value find_attribute(const Value& value, Symbol name);
Value get_attribute(const Value& value, Symbol name);
[[noreturn]] void refuse_attribute(const Value& value, Symbol name);
// For an attribute that was not found. Throws MissingFeature if Python or PyTorch has it.
void refuse_if_left_out(const Value& value, Symbol name);
void set_attribute(const Value& value, Symbol name, const Value& item);
void delete_attribute(const Value& value, Symbol name);
std::vector<std::string_view> attribute_names(const Value& value);

bool is_callable(const Value& value);
Value call(const Value& callee, const Arguments& arguments);
// The same for a callee that a script has chosen, such as a special method. It may be one that
// leads back to the caller without a script's function between, which would overflow the stack.
Value call_function(const Value& callee, const Arguments& arguments);

Value deep_copy(const Value& value, const Value& memo);
// A container that may hold itself enters its copy in the memo before it copies its items.
void remember_copy(const Value& memo, const Value& original, const Value& copy);

// Python's `for`, as in `for (const Value& item : Each(iterable))`.
class Each {
 public:
  explicit Each(const Value& iterable) : iterator_(iterate(iterable)) {}
  // For a loop that keeps every item: refuses at once if they cannot fit in a container.
  static Each to_keep(const Value& iterable);

  struct End {};
  struct Cursor {
    Iterator* iterator;
    Value item;

    Value& operator*() { return item; }
    void operator++() { item = iterator->next(); }
    bool operator!=(End) const { return item.present(); }
  };
  Cursor begin() const { return {iterator_.get(), iterator_->next()}; }
  static End end() { return {}; }

 private:
  Ref<Iterator> iterator_;
};

// Whether `a op b` holds, given whether a < b, a == b and a > b.
constexpr bool satisfies(CompareOp op, std::partial_ordering order) {
  switch (op) {
    case CompareOp::kEqual:
      return std::is_eq(order);
    case CompareOp::kNotEqual:
      return std::is_neq(order);
    case CompareOp::kLess:
      return std::is_lt(order);
    case CompareOp::kLessEqual:
      return std::is_lteq(order);
    case CompareOp::kGreater:
      return std::is_gt(order);
    case CompareOp::kGreaterEqual:
      return std::is_gteq(order);
  }
  return false;
}

constexpr bool is_equality(CompareOp op) {
  return op == CompareOp::kEqual || op == CompareOp::kNotEqual;
}

// The result of `compare` for a type that has equality but no order.
inline Value equality_result(CompareOp op, bool are_equal) {
  return is_equality(op) ? Value::boolean(are_equal == (op == CompareOp::kEqual)) : Value();
}

}  // namespace tsh::interp
