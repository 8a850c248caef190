// What the instances of a script's class do under each protocol.

#include <algorithm>

#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/instance.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

Value call_special_with(const Value& self, Symbol name, const Value& argument) {
  return call_special(self, name, {{&argument, 1}});
}

Value unless_declined(Value result) {
  return identical(result, not_implemented()) ? Value() : std::move(result);
}

[[noreturn]] void refuse_result(const Value& self, Symbol method, std::string_view wanted,
                                const Value& result) {
  throw TypeError("{}.{}() must return {}, not {}", type_name(self), method.text(), wanted,
                  describe_type(result));
}

std::optional<std::string> text_from(const Value& self, Symbol method,
                                     const Arguments& arguments = {}) {
  const Value result = call_special(self, method, arguments);
  if (!result.present()) return std::nullopt;
  if (!result.is(Kind::kStr)) refuse_result(self, method, "a str", result);
  return result.as<Str>().text();
}

std::optional<int64_t> integer_from(const Value& self, Symbol method) {
  const Value result = call_special(self, method);
  if (!result.present()) return std::nullopt;
  if (result.is_object() || !type_of(result).index(result))
    refuse_result(self, method, "an int", result);
  return to_index(result);
}

CompareOp mirrored(CompareOp op) {
  using enum CompareOp;
  constexpr std::array kMirrors = {kEqual, kNotEqual, kGreater, kGreaterEqual, kLess, kLessEqual};
  return kMirrors[static_cast<size_t>(op)];
}

// Of the classes that a script's can derive from: whether it is a list, a tuple or a dict.
bool is_container(const Type& native) {
  return &native != &object_type() && !native.derives_from(exception_type(kBaseException));
}

// What the class of `self` says about `self op other`.
Value compare_as_left(CompareOp op, const Value& self, const Value& other) {
  if (Value result = call_special_with(self, dunder(op), other); result.present())
    return unless_declined(std::move(result));
  // It is object.__ne__ that inverts __eq__, and the built-in containers have their own.
  if (op == CompareOp::kNotEqual && !is_container(type_of(self).native())) {
    if (const Value same = call_special_with(self, dunder(CompareOp::kEqual), other);
        same.present())
      return identical(same, not_implemented()) ? Value() : Value::boolean(!truthy(same));
  }
  return type_of(self).native().compare(op, self, other);
}

// Goes through an instance by __next__, or else by __getitem__ from 0 up.
class InstanceIterator final : public Iterator {
 public:
  enum class By : uint8_t { kNext, kIndex };

  InstanceIterator(Value instance, By by) : instance_(std::move(instance)), by_(by) {}

  Value next() override {
    Value item;
    const Ref<Exception> end = attempt([&] {
      item = by_ == By::kNext ? call_special(instance_, dunder().next)
                              : get_item(instance_, Value::integer(position_++));
    });
    if (!end) return item;
    if (!end->is_a(kStopIteration) && !(by_ == By::kIndex && end->is_a(kIndexError)))
      throw Raised(end);
    if (by_ == By::kNext && !end->args().empty()) result_ = end->args().front();
    return {};
  }

  Value take_result() override { return std::exchange(result_, Value::none()); }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, instance_});
  }

 private:
  Value instance_;
  By by_;
  int64_t position_ = 0;
  Value result_ = Value::none();
};

Ref<Iterator> iterator_from(const Value& self, Symbol method) {
  const Value result = call_special(self, method);
  if (!result.present()) return {};
  if (auto* iterator = result.try_as<Iterator>()) return Ref(iterator);
  if (!type_of(result).find_special(dunder().next).present())
    refuse_result(self, method, "an iterator", result);
  return make_ref<InstanceIterator>(result, InstanceIterator::By::kNext);
}

}  // namespace

bool Class::has_callable_instances() const { return find_special(dunder().call).present(); }

Value Class::call_instance(const Value& self, const Arguments& arguments) const {
  Value result = call_special(self, dunder().call, arguments);
  return result.present() ? result : Type::call_instance(self, arguments);
}

std::string Class::repr(const Value& self) const {
  std::optional<std::string> text = text_from(self, dunder().repr);
  return text ? *std::move(text) : native_->repr(self);
}

std::string Class::str(const Value& self) const {
  std::optional<std::string> text = text_from(self, dunder().str);
  return text ? *std::move(text) : native_->str(self);
}

std::string Class::format(const Value& self, std::string_view spec) const {
  std::optional<std::string> text =
      text_from(self, dunder().format, {std::array{make_str(std::string(spec))}});
  return text ? *std::move(text) : native_->format(self, spec);
}

bool Class::truthy(const Value& self) const {
  if (const Value result = call_special(self, dunder().boolean); result.present()) {
    if (!result.is(Kind::kBool)) refuse_result(self, dunder().boolean, "a bool", result);
    return result.as_int() != 0;
  }
  return find_special(dunder().len).present() ? length(self) != 0 : native_->truthy(self);
}

uint64_t Class::hash(const Value& self) const {
  if (find_special(dunder().hash).is_none()) {
    throw TypeError(
        "{} cannot be a dict key or a set member, as its __hash__ is None\nhelp: a class that "
        "defines __eq__ must define __hash__ too",
        describe_type(self));
  }
  const std::optional<int64_t> own = integer_from(self, dunder().hash);
  // Like CPython, this keeps -1 for errors.
  return own ? static_cast<uint64_t>(*own == -1 ? -2 : *own) : native_->hash(self);
}

std::optional<int64_t> Class::index(const Value& self) const {
  return integer_from(self, dunder().index);
}

Value Class::number(const Value& self) const {
  const Symbol method("__float__");
  if (Value result = call_special(self, method); result.present()) {
    if (!result.is(Kind::kFloat)) refuse_result(self, method, "a float", result);
    return result;
  }
  const std::optional<int64_t> whole = index(self);
  return whole ? Value::integer(*whole) : Value();
}

Value Class::unary(UnaryOp op, const Value& self) const {
  Value result = call_special(self, dunder(op));
  return result.present() ? result : native_->unary(op, self);
}

Value Class::absolute(const Value& self) const { return call_special(self, dunder().abs); }

Value Class::binary(BinaryOp op, const Value& left, const Value& right) const {
  Value result = &type_of(left) == this ? call_special_with(left, dunder(op, Side::kLeft), right)
                                        : call_special_with(right, dunder(op, Side::kRight), left);
  return result.present() ? unless_declined(std::move(result)) : native_->binary(op, left, right);
}

bool Class::precedes(BinaryOp op, const Type& base) const {
  const Symbol method = dunder(op, Side::kRight);
  return !identical(find_special(method), base.find_special(method));
}

Value Class::binary_in_place(BinaryOp op, const Value& self, const Value& right) const {
  Value result = call_special_with(self, dunder(op, Side::kAugmented), right);
  return result.present() ? unless_declined(std::move(result))
                          : native_->binary_in_place(op, self, right);
}

Value Class::compare(CompareOp op, const Value& left, const Value& right) const {
  if (&type_of(left) == this) {
    Value result = compare_as_left(op, left, right);
    if (result.present() || &type_of(right) != this) return result;
  }
  return compare_as_left(mirrored(op), right, left);
}

int64_t Class::length(const Value& self) const {
  const std::optional<int64_t> own = integer_from(self, dunder().len);
  if (!own) return native_->length(self);
  if (*own < 0) throw ValueError("{}.__len__() must return 0 or more, not {}", name(), *own);
  return *own;
}

Ref<Iterator> Class::iterate(const Value& self) const {
  if (Ref<Iterator> iterator = iterator_from(self, dunder().iter)) return iterator;
  if (is_container(*native_) || !find_special(dunder().getitem).present())
    return native_->iterate(self);
  return make_ref<InstanceIterator>(self, InstanceIterator::By::kIndex);
}

Ref<Iterator> Class::iterate_reversed(const Value& self) const {
  if (Ref<Iterator> iterator = iterator_from(self, dunder().reversed)) return iterator;
  const bool is_sequence = !is_container(*native_) && find_special(dunder().getitem).present();
  return is_sequence ? iterate_backwards(self) : native_->iterate_reversed(self);
}

bool Class::contains(const Value& self, const Value& item) const {
  const Value result = call_special_with(self, dunder().contains, item);
  if (result.present()) return interp::truthy(result);
  return is_container(*native_) ? native_->contains(self, item) : Type::contains(self, item);
}

Value Class::get_item(const Value& self, const Value& key) const {
  Value item = call_special_with(self, dunder().getitem, key);
  return item.present() ? item : native_->get_item(self, key);
}

void Class::set_item(const Value& self, const Value& key, const Value& item) const {
  if (!call_special(self, dunder().setitem, {std::array{key, item}}).present())
    native_->set_item(self, key, item);
}

void Class::delete_item(const Value& self, const Value& key) const {
  if (!call_special_with(self, dunder().delitem, key).present()) native_->delete_item(self, key);
}

Value Class::get_property(const Value& self, Symbol attribute) const {
  if (owner_of(attribute) == nullptr && !has_getattribute_ && attribute != dunder().class_of) {
    if (Value own = get_own_attribute(*instance_dict_of(self), attribute); own.present())
      return own;
  }
  const auto find = [&] {
    Value found = call_special_with(self, dunder().getattribute, str_of(attribute));
    return found.present() ? found : get_instance_attribute(self, attribute);
  };
  if (!find_special(dunder().getattr).present()) return find();
  Value found = unless_raised(kAttributeError, find);
  return found.present() ? found : call_special_with(self, dunder().getattr, str_of(attribute));
}

void Class::set_property(const Value& self, Symbol attribute, const Value& item) const {
  if (!call_special(self, dunder().setattr, {std::array{str_of(attribute), item}}).present())
    set_instance_attribute(self, attribute, item);
}

void Class::delete_property(const Value& self, Symbol attribute) const {
  if (!call_special_with(self, dunder().delattr, str_of(attribute)).present())
    delete_instance_attribute(self, attribute);
}

std::vector<std::string_view> Class::property_names(const Value& self) const {
  std::vector<std::string_view> names = member_names();
  std::ranges::copy(native_->property_names(self), std::back_inserter(names));
  for_each_attribute(*instance_dict_of(self),
                     [&](std::string_view attribute, const Value& /*item*/) {
                       names.push_back(Symbol(attribute).text());
                     });
  return names;
}

std::string Class::why_left_out(const Value& self, Symbol attribute) const {
  const std::string_view text = attribute.text();
  const bool is_the_scripts_own =
      text.starts_with("__") &&
      !is_among(text,
                "__base__ __dir__ __getstate__ __match_args__ __reduce__ __reduce_ex__ "
                "__sizeof__ __subclasses__ __weakref__");
  if (is_the_scripts_own) return {};
  if (!why_members_are_missing.empty()) return why_members_are_missing;
  // An ancestor may be one of the library's classes, which lack some of the real ones' members.
  std::string reason = native_->why_left_out(self, attribute);
  return reason.empty() ? why_left_out_of_class(*this, text) : reason;
}

Value Class::bind(const Value& self, const Value& instance, const Type& owner) const {
  Value bound =
      call_special(self, dunder().get,
                   {std::array{instance.present() ? instance : Value::none(), Value(owner)}});
  return bound.present() ? bound : self;
}

bool Class::is_data_descriptor() const {
  return find_special(dunder().set).present() || find_special(dunder().delete_in).present();
}

void Class::assign(const Value& self, const Value& instance, const Value& item) const {
  const Symbol method = item.present() ? dunder().set : dunder().delete_in;
  const std::array arguments = {instance, item};
  if (!call_special(self, method, {std::span(arguments).first(item.present() ? 2 : 1)}).present())
    throw AttributeError("the descriptor '{}' has no {}", name(), method.text());
}

Value Class::enter(const Value& self) const {
  Value entered =
      find_special(dunder().exit).present() ? call_special(self, dunder().enter) : Value();
  return entered.present() ? entered : Type::enter(self);
}

bool Class::exit(const Value& self, const Exception* exception) const {
  std::array details = {Value::none(), Value::none(), Value::none()};
  if (exception != nullptr) details = {Value(exception->type()), Value(*exception), Value::none()};
  const Value swallows = call_special(self, dunder().exit, {details});
  return exception != nullptr && swallows.present() && interp::truthy(swallows);
}

Value Class::shallow_copy(const Value& self) const {
  Value copy = call_special(self, Symbol("__copy__"));
  return copy.present() ? copy : copy_instance(self, {});
}

Value Class::deep_copy(const Value& self, const Value& memo) const {
  Value copy = call_special_with(self, Symbol("__deepcopy__"), memo);
  return copy.present() ? copy : copy_instance(self, memo);
}

}  // namespace tsh::interp
