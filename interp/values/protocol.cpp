#include "interp/values/protocol.h"

#include <algorithm>
#include <bit>

#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/limits.h"
#include "interp/values/module.h"
#include "interp/values/number.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// CPython joins or repeats a sequence only after the other operand's __radd__ or __rmul__ has
// declined, even in place, unless the sequence's class has a method of its own for the operator.
bool yields_to_right(BinaryOp op, const Value& left, const Value& right) {
  return is_class_instance(right) && (op == BinaryOp::kAdd || op == BinaryOp::kMultiply) &&
         (left.is(Kind::kStr) || sequence_items(left)) && &type_of(left) != &type_of(right) &&
         !type_of(left).find_special(dunder(op, Side::kLeft)).present() &&
         !type_of(left).find_special(dunder(op, Side::kRight)).present() &&
         type_of(right).find_special(dunder(op, Side::kRight)).present();
}

// Lists and tuples have no __radd__, so they must not join a subclass whose __add__ has declined.
bool cannot_reflect(BinaryOp op, const Value& left, const Value& right) {
  return op == BinaryOp::kAdd && is_class_instance(left) && sequence_items(right) &&
         !type_of(right).find_special(dunder(op, Side::kRight)).present();
}

Value try_binary(BinaryOp op, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return arithmetic(op, left, right);
  const Type* first = &type_of(left);
  const Type* second = &type_of(right);
  if (first == second || cannot_reflect(op, left, right)) return first->binary(op, left, right);
  // A subclass is asked first (CPython's binary_op1), so that (1,) + x.shape is a torch.Size.
  if ((second->derives_from(*first) && second->precedes(op, *first)) ||
      yields_to_right(op, left, right))
    std::swap(first, second);
  if (Value result = first->binary(op, left, right); result.present()) return result;
  return second->binary(op, left, right);
}

[[noreturn, gnu::noinline]] void refuse_operands(std::string_view op, const Value& left,
                                                 const Value& right) {
  if (op == "|" && (left.try_as<Type>() != nullptr || right.try_as<Type>() != nullptr))
    throw MissingFeature<kTypeError>("tensorsh leaves out unions of classes\nhelp: use a tuple");
  std::string_view hint;
  if (op.starts_with('+')) {
    if (left.is(Kind::kStr) || right.is(Kind::kStr)) {
      hint = "\nhelp: to join text, convert the other operand with str() or use an f-string";
    } else if (sequence_items(left) && sequence_items(right)) {
      hint = "\nhelp: convert one of them with list() or tuple()";
    }
  }
  throw TypeError("cannot apply {} to '{}' and '{}'{}", op, type_name(left), type_name(right),
                  hint);
}

Value address_of(const Value& value) {
  return Value::integer(reinterpret_cast<intptr_t>(value.counted()));
}

// "module 'math'", "class 'list'" or "'list' object".
std::string describe_owner(const Value& value) {
  if (const auto* module = value.try_as<Module>())
    return fmt::format("module '{}'", module->name());
  if (const auto* type = value.try_as<Type>()) return fmt::format("class '{}'", type->name());
  return fmt::format("'{}' object", type_name(value));
}

}  // namespace

std::string_view type_name(const Value& value) { return type_of(value).name(); }

std::string describe_type(const Value& value) {
  if (value.is_none()) return "None";
  const std::string_view name = type_name(value);
  return fmt::format("{} {}", name.find_first_of("aeioAEIO") == 0 ? "an" : "a", name);
}

std::string repr(const Value& value) { return type_of(value).repr(value); }

std::string str(const Value& value) { return type_of(value).str(value); }

std::string key_text(const Value& key) {
  const bool is_plain_tuple = &type_of(key) == &the_type<TupleType>() &&
                              std::ranges::none_of(key.as<Tuple>().items(), [](const Value& item) {
                                return item.is_counted() && !item.is(Kind::kStr);
                              });
  const bool is_literal = !key.is_counted() || key.is(Kind::kStr) || is_plain_tuple ||
                          (key.is(Kind::kOther) && instance_dict_of(key) == nullptr);
  return is_literal ? repr(key) : fmt::format("<{}>", type_name(key));
}

std::string format_value(const Value& value, std::string_view spec) {
  return type_of(value).format(value, spec);
}

bool truthy(const Value& value) {
  if (value.is_integral()) return value.as_int() != 0;
  return type_of(value).truthy(value);
}

bool identical(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is_counted()) return a.counted() == b.counted();
  if (a.is(Kind::kFloat)) {
    return std::bit_cast<uint64_t>(a.as_float()) == std::bit_cast<uint64_t>(b.as_float());
  }
  return a.as_int() == b.as_int();
}

bool equal(const Value& a, const Value& b) {
  if (identical(a, b)) return true;
  if (a.is(Kind::kStr) && b.is(Kind::kStr)) return a.as<Str>().text() == b.as<Str>().text();
  return truthy(compare(CompareOp::kEqual, a, b));
}

uint64_t hash(const Value& value) {
  if (value.is_integral()) return hash_int(value.as_int());
  if (value.is(Kind::kStr)) return value.as<Str>().hash();
  return type_of(value).hash(value);
}

int64_t to_index(const Value& value) {
  if (value.is_integral()) return value.as_int();
  if (const auto index = type_of(value).index(value)) return *index;
  if (value.is(Kind::kFloat)) {
    throw TypeError("expected an integer but got the float {}\nuse int(), or // in place of /",
                    repr(value));
  }
  throw TypeError("expected an integer but got {}", describe_type(value));
}

Value to_number(const Value& value) {
  if (value.is_number()) return value;
  if (Value number = type_of(value).number(value); number.present()) return number;
  throw TypeError("expected a number but got {}", describe_type(value));
}

double to_double(const Value& value) { return as_double(to_number(value)); }

void refuse_if_opaque(const Value& value) {
  if (!type_of(value).is_opaque()) return;
  throw MissingFeature<kTypeError>("tensorsh cannot use {} here, as it cannot tell its value",
                                   repr(value));
}

Value unary(UnaryOp op, const Value& operand) {
  if (Value result = type_of(operand).unary(op, operand); result.present()) return result;
  throw TypeError("cannot apply unary {} to '{}'", spelling(op), type_name(operand));
}

Value binary(BinaryOp op, const Value& left, const Value& right) {
  const bool is_for_tensor =
      left.is(Kind::kTensor) && !right.is_object();  // No other type has a say.
  Value result =
      is_for_tensor ? tensor_type().binary(op, left, right) : try_binary(op, left, right);
  if (!result.present()) refuse_operands(spelling(op), left, right);
  return result;
}

Value binary_in_place(BinaryOp op, const Value& left, const Value& right) {
  if (left.is(Kind::kList) && !is_class_instance(left) && yields_to_right(op, left, right)) {
    Value result = type_of(right).binary(op, left, right);
    if (!result.present()) result = list_type().binary_in_place(op, left, right);
    if (!result.present()) refuse_operands(fmt::format("{}=", spelling(op)), left, right);
    return result;
  }
  if (left.is_counted()) {
    if (Value result = type_of(left).binary_in_place(op, left, right); result.present())
      return result;
  }
  if (Value result = try_binary(op, left, right); result.present()) return result;
  refuse_operands(fmt::format("{}=", spelling(op)), left, right);
}

Value compare(CompareOp op, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) {
    return Value::boolean(satisfies(op, order_numbers(left, right)));
  }
  const Type* first = &type_of(left);
  const Type* second = &type_of(right);
  if (first != second && second->derives_from(*first)) std::swap(first, second);
  if (Value result = first->compare(op, left, right); result.present()) return result;
  if (first != second) {
    if (Value result = second->compare(op, left, right); result.present()) return result;
  }
  if (!is_equality(op)) refuse_operands(spelling(op), left, right);
  return equality_result(op, identical(left, right));
}

int64_t length(const Value& value) { return type_of(value).length(value); }

Ref<Iterator> iterate(const Value& value) { return type_of(value).iterate(value); }

Each Each::to_keep(const Value& iterable) {
  Each each(iterable);
  check_item_count(each.iterator_->length_hint());
  return each;
}

std::vector<Value> collect(const Value& iterable) {
  if (const auto items = sequence_items(iterable); items && !is_class_instance(iterable))
    return {items->begin(), items->end()};
  const Ref<Iterator> iterator = iterate(iterable);
  const uint64_t promised = iterator->length_hint();
  check_item_count(promised);
  std::vector<Value> items;
  items.reserve(promised);
  for (Value item = iterator->next(); item.present(); item = iterator->next()) {
    if (items.size() == items.capacity()) check_item_count(items.size() + 1);
    items.push_back(std::move(item));
  }
  return items;
}

bool contains(const Value& container, const Value& item) {
  return type_of(container).contains(container, item);
}

Value get_item(const Value& container, const Value& key) {
  return type_of(container).get_item(container, key);
}

void set_item(const Value& container, const Value& key, const Value& item) {
  type_of(container).set_item(container, key, item);
}

void delete_item(const Value& container, const Value& key) {
  type_of(container).delete_item(container, key);
}

Value find_attribute(const Value& value, Symbol name) {
  const Type& type = type_of(value);
  if (const Callable* method = type.find_method(name)) return bind_method(*method, value);
  if (Value property = type.get_property(value, name); property.present()) return property;
  if (!name.text().starts_with("__")) return {};
  if (name == dunder().class_of) return Value(type.class_of(value));
  if (const auto* callable = value.try_as<Callable>()) {
    if (name.text() == "__name__") return make_str(std::string(callable->name()));
    if (name.text() == "__qualname__") return make_str(std::string(callable->qualname()));
  }
  const Value special = find_in_mro(type.mro(), name);
  return special.present() ? type_of(special).bind(special, value, type) : Value();
}

void refuse_if_left_out(const Value& value, Symbol name) {
  const std::string reason = type_of(value).why_left_out(value, name);
  if (reason.empty()) return;
  throw MissingFeature<kAttributeError>("{} has no attribute {}\n{}", describe_owner(value),
                                        quote(name.text()), reason);
}

Value get_attribute(const Value& value, Symbol name) {
  if (Value attribute = find_attribute(value, name); attribute.present()) return attribute;
  refuse_attribute(value, name);
}

void refuse_attribute(const Value& value, Symbol name) {
  refuse_if_left_out(value, name);
  const std::string reason = type_of(value).explain_missing(value, name);
  std::string message = fmt::format("{} has no attribute {}{}{}", describe_owner(value),
                                    quote(name.text()), reason.empty() ? "" : "\n", reason);
  Ref<Exception> exception =
      make_ref<Exception>(kAttributeError, std::vector{make_str(std::move(message))});
  if (reason.empty()) exception->suggest_attribute(value, name);
  throw Raised(std::move(exception));
}

void set_attribute(const Value& value, Symbol name, const Value& item) {
  type_of(value).set_property(value, name, item);
}

void delete_attribute(const Value& value, Symbol name) {
  type_of(value).delete_property(value, name);
}

std::vector<std::string_view> attribute_names(const Value& value) {
  const Type& type = type_of(value);
  std::vector<std::string_view> names = type.method_names();
  for (const std::string_view name : type.property_names(value)) names.push_back(name);
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool is_callable(const Value& value) {
  return value.is(Kind::kCallable) || type_of(value).has_callable_instances();
}

Value call(const Value& callee, const Arguments& arguments) {
  if (callee.is(Kind::kCallable)) return callee.as<Callable>().call(arguments);
  return type_of(callee).call_instance(callee, arguments);
}

Value call_function(const Value& callee, const Arguments& arguments) {
  if (callee.is(Kind::kCallable) && callee.as<Callable>().is_script_function())
    return call(callee, arguments);
  const NestingGuard guard;
  return call(callee, arguments);
}

Value deep_copy(const Value& value, const Value& memo) {
  if (!value.is_counted() || value.is(Kind::kStr)) return value;
  if (Value known = memo.as<Dict>().find(address_of(value)); known.present()) return known;
  const NestingGuard guard;
  Value copy = type_of(value).deep_copy(value, memo);
  // If a tuple is in a cycle, a nested call has already copied it, and that copy is the one in use.
  if (Value known = memo.as<Dict>().find(address_of(value)); known.present()) return known;
  remember_copy(memo, value, copy);
  return copy;
}

void remember_copy(const Value& memo, const Value& original, const Value& copy) {
  memo.as<Dict>().set(address_of(original), copy);
  // The original is kept, as a temporary's address could come up again for another object.
  memo.as<Dict>().set(Value::integer(-address_of(original).as_int()), original);
}

}  // namespace tsh::interp
