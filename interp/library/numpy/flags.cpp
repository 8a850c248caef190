#include "interp/library/numpy/flags.h"

#include <algorithm>
#include <array>

#include "interp/library/numpy/numpy.h"
#include "interp/values/errors.h"
#include "interp/values/exception.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp::numpy {
namespace {

// An array's `flags` or `ctypes`, which has no state of its own and reads the array's.
struct ArrayAccessor final : Object {
  ArrayAccessor(const Type& of_type, Array& of) : own_type(of_type), array(of) {}
  const Type& type() const override { return own_type; }
  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, array});
  }

  const Type& own_type;
  const Value array;
};

Array& array_behind(const Value& self) { return self.as<ArrayAccessor>().array.as<Array>(); }

struct Flag {
  std::string_view attribute;
  std::string_view key;
  std::string_view letter;
  bool (*test)(const Array&);
};

constexpr auto kFlags = std::to_array<Flag>({
    {"c_contiguous", "C_CONTIGUOUS", "C", [](const Array& a) { return is_contiguous(a.layout()); }},
    {"f_contiguous", "F_CONTIGUOUS", "F", [](const Array& a) { return is_fortran(a.layout()); }},
    {"owndata", "OWNDATA", "O", [](const Array& a) { return a.base().is_none(); }},
    {"writeable", "WRITEABLE", "W", [](const Array& a) { return a.is_writeable; }},
    {"aligned", "ALIGNED", "A", [](const Array& /*a*/) { return true; }},
    {"writebackifcopy", "WRITEBACKIFCOPY", "X", [](const Array& /*a*/) { return false; }},
});

class FlagsType final : public Type {
 public:
  FlagsType() : Type("numpy.flagsobj") {}

  std::string repr(const Value& self) const override {
    std::string text;
    for (const Flag& flag : kFlags)
      text +=
          fmt::format("  {} : {}\n", flag.key, flag.test(array_behind(self)) ? "True" : "False");
    return text;
  }
  Value get_property(const Value& self, Symbol name) const override {
    const std::string_view text = name.text() == "contiguous" ? "c_contiguous" : name.text();
    const auto* flag = std::ranges::find(kFlags, text, &Flag::attribute);
    return flag != kFlags.end() ? Value::boolean(flag->test(array_behind(self))) : Value();
  }
  void set_property(const Value& self, Symbol name, const Value& item) const override {
    if (name.text() != "writeable")
      throw AttributeError("of an array's flags, only writeable can be set, not {}", name.text());
    set_writeable(array_behind(self), interp::truthy(item));
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    std::vector<std::string_view> names;
    for (const Flag& flag : kFlags) names.push_back(flag.attribute);
    return names;
  }
  Value get_item(const Value& self, const Value& key) const override {
    return get_property(self, attribute_for(key));
  }
  void set_item(const Value& self, const Value& key, const Value& item) const override {
    set_property(self, attribute_for(key), item);
  }

 private:
  static Symbol attribute_for(const Value& key) {
    const std::string& text = text_argument(key, "a flag's name");
    for (const Flag& flag : kFlags) {
      if (text == flag.key || text == flag.letter || (text == "CONTIGUOUS" && flag.letter == "C"))
        return Symbol(flag.attribute);
    }
    throw_exception(kKeyError, {key});
  }
};

class CtypesType final : public Type {
 public:
  CtypesType() : Type("numpy._ctypes") {}

  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() != "data") return {};
    const Array& array = array_behind(self);
    const auto start = static_cast<int64_t>(array.memory().storage().shown_address());
    return Value::integer(start + array.layout().offset * element_size(array.dtype()));
  }
  std::string why_left_out(const Value& /*self*/, Symbol name) const override {
    return why_left_out_of_numpy(name.text());
  }
};

}  // namespace

Value flags_of(Array& array) { return make_ref<ArrayAccessor>(the_type<FlagsType>(), array); }
Value ctypes_of(Array& array) { return make_ref<ArrayAccessor>(the_type<CtypesType>(), array); }

void set_writeable(Array& array, bool wanted) {
  const Value& base = array.base();
  if (wanted && !base.is_none() && !(is_array(base) && base.as<Array>().is_writeable)) {
    throw ValueError(
        "this array cannot be made writeable, as its base is {}\nhelp: write to a .copy() of it",
        is_array(base) ? "read-only" : describe_type(base));
  }
  array.is_writeable = wanted;
}

}  // namespace tsh::interp::numpy
