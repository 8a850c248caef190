#include "interp/library/numpy/scalar.h"

#include <array>
#include <cmath>

#include "interp/library/numpy/arithmetic.h"
#include "interp/library/numpy/array.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/number_text.h"
#include "interp/library/torch/convert.h"
#include "interp/values/native.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/pointwise.h"

namespace tsh::interp::numpy {
namespace {

Element element_of(const Value& self) { return self.as<ArrayScalar>().stored.element; }
Value python_number(const Value& self) { return to_value(element_of(self).number()); }

// NumPy scales, rounds and scales back, where Python goes through decimal text.
Value rounded_scalar(const Bound& args) {
  if (!args[1].present())
    return Value::integer(truncate_to_int(Value::real(std::nearbyint(to_double(args[0])))));
  const Dtype dtype = element_of(args[0]).dtype;
  const Dtype working = is_floating(dtype) ? dtype : Dtype::kFloat64;
  const Tensor value = values_of(*as_array(args[0]), working);
  return make_scalar(item(tsh::round(value, to_index(args[1]))).wrapped(dtype));
}

class ScalarType final : public Type {
 public:
  // Of these classes, float64 alone derives from one of Python's.
  explicit ScalarType(Dtype dtype)
      : Type(Symbol(fmt::format("numpy.{}", name_of(dtype))).text(),
             dtype == Dtype::kFloat64 ? &float_type() : nullptr),
        dtype_(dtype) {
    if (dtype != Dtype::kFloat64) return;
    for (const std::string_view method : float_type().method_names()) {
      const auto forward = [method](const Bound& args) {
        return interp::call(get_attribute(python_number(args[0]), Symbol(method)), {});
      };
      add_method(Symbol(method), make_native(method, "self", forward, this));
    }
  }

  Dtype dtype() const { return dtype_; }

  Value call(const Arguments& arguments) const override {
    const auto convert = [this](const Bound& args) {
      begin_operation(name());
      return scalar_or_array(as_array(args[0], dtype_));
    };
    return make_native(name(), "value=0, /", convert)->call(arguments);
  }

  std::string str(const Value& self) const override { return scalar_text(element_of(self)); }
  std::string repr(const Value& self) const override {
    const std::string text = str(self);
    if (dtype_ == Dtype::kBool) return fmt::format("np.{}_", text);
    return fmt::format("np.{}{}", name(), text.starts_with('(') ? text : "(" + text + ")");
  }
  std::string format(const Value& self, std::string_view spec) const override {
    return spec.empty() && !is_inexact(dtype_) ? str(self)
                                               : format_value(python_number(self), spec);
  }
  bool truthy(const Value& self) const override { return !element_of(self).number().equals(0); }
  uint64_t hash(const Value& self) const override { return interp::hash(python_number(self)); }
  Value number(const Value& self) const override {
    return to_value(element_of(self).number().real());
  }
  std::optional<int64_t> index(const Value& self) const override {
    if (traits_of(dtype_).category != Category::kInteger) return std::nullopt;
    return python_number(self).as_int();
  }

  Value unary(UnaryOp op, const Value& self) const override { return array_unary(op, self); }
  Value absolute(const Value& self) const override { return array_absolute(self); }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    // A tensor takes the scalar as a Python number, and a sequence is repeated by it.
    const auto prevails = [&](const Value& other) {
      return is_tensor(other) || (op == BinaryOp::kMultiply && sequence_items(other));
    };
    return prevails(left) || prevails(right) ? Value() : array_binary(op, left, right);
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    return is_tensor(left) || is_tensor(right) ? Value() : array_comparison(op, left, right);
  }

  Value find_special(Symbol special) const override {
    if (special.text() != "__round__") return {};
    return make_native("__round__", "self, ndigits=", rounded_scalar, this);
  }
  Value get_property(const Value& self, Symbol attribute) const override {
    if (attribute.text().starts_with('_')) return {};
    const Value found = find_attribute(as_array(self), attribute);
    return is_array(found) ? scalar_or_array(as_array(found)) : found;
  }
  std::string why_left_out(const Value& self, Symbol attribute) const override {
    return array_type().why_left_out(self, attribute);
  }

 private:
  Dtype dtype_;
};

class ScalarFamily final : public Type {
 public:
  ScalarFamily(std::string_view qualified_name, std::string_view kinds)
      : Type(qualified_name), kinds_(kinds) {}

  bool is_instance(const Value& value) const override {
    return value.try_as<ArrayScalar>() != nullptr &&
           kinds_.find(kind_of(element_of(value).dtype)) != std::string_view::npos;
  }

 private:
  std::string_view kinds_;
};

}  // namespace

const Type& ArrayScalar::type() const { return scalar_type(stored.element.dtype); }

Value make_scalar(Element element) { return make_ref<ArrayScalar>(io::NumpyScalar{element}); }

const Type& scalar_type(Dtype dtype) {
  static std::array<const Type*, kDtypes.size()> types;
  const Type*& type = types[static_cast<size_t>(dtype)];
  if (type == nullptr) type = &make_immortal<ScalarType>(dtype);
  return *type;
}

std::optional<Dtype> dtype_of_scalars(const Type& type) {
  const auto* scalars = dynamic_cast<const ScalarType*>(&type);
  return scalars != nullptr ? std::optional(scalars->dtype()) : std::nullopt;
}

std::vector<const Type*> scalar_families() {
  static const std::array<const Type*, 4> families = {
      &make_immortal<ScalarFamily>("numpy.generic", "buifc"),
      &make_immortal<ScalarFamily>("numpy.number", "uifc"),
      &make_immortal<ScalarFamily>("numpy.integer", "ui"),
      &make_immortal<ScalarFamily>("numpy.floating", "f")};
  return {families.begin(), families.end()};
}

}  // namespace tsh::interp::numpy
