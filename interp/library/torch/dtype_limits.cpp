#include <cmath>
#include <limits>

#include "interp/library/torch/convert.h"
#include "interp/library/torch/torch.h"
#include "runtime/base/error.h"
#include "runtime/core/float8.h"

namespace tsh::interp {
namespace {

struct Limits final : Object {
  Limits(const Type& of_type, Dtype of) : own_type(of_type), dtype(of) {}
  const Type& type() const override { return own_type; }

  const Type& own_type;
  const Dtype dtype;
};

using Fields = std::vector<std::pair<std::string_view, Scalar>>;

// In the order in which they are printed.
Fields fields_of(Dtype dtype) {
  const double lowest = lowest_value(dtype);
  const double highest = highest_value(dtype);
  if (!is_floating(dtype)) {
    const Scalar most = Element(UINT64_MAX >> (64 - traits_of(dtype).digits), dtype).number();
    return {{"min", Scalar(lowest).to_int()}, {"max", most}};
  }
  const double eps = std::ldexp(1.0, 1 - traits_of(dtype).digits);
  const double tiny = smallest_normal(dtype);
  return {{"resolution", std::pow(10.0, std::ceil(std::log10(eps)))},
          {"min", lowest},
          {"max", highest},
          {"eps", eps},
          {"smallest_normal", tiny},
          {"tiny", tiny}};
}

struct LimitsType : Type {
  using Type::Type;

  Value of(const Value& argument, Category known, std::string_view help) const {
    const std::optional<Dtype> dtype = find_dtype(argument);
    if (dtype && traits_of(real_dtype(*dtype)).category == known)
      return make_ref<Limits>(*this, real_dtype(*dtype));
    throw TypeError("{} does not describe {}; {}", name(), interp::repr(argument), help);
  }

  std::string repr(const Value& self) const override {
    const Dtype dtype = self.as<Limits>().dtype;
    std::string fields;
    for (const auto& [field, number] : fields_of(dtype)) {
      fields += fmt::format("{}={:g}, ", field, number.to_double());
    }
    return fmt::format("{}({}dtype={})", name(), fields, name_of(dtype));
  }
  Value get_property(const Value& self, Symbol wanted) const override {
    const Dtype dtype = self.as<Limits>().dtype;
    if (wanted.text() == "bits") return to_value(8 * element_size(dtype));
    if (wanted.text() == "dtype") return make_str(std::string(name_of(dtype)));
    for (const auto& [field, number] : fields_of(dtype)) {
      if (field == wanted.text()) return to_value(number);
    }
    return {};
  }
  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names = {"bits", "dtype"};
    for (const auto& [field, number] : fields_of(self.as<Limits>().dtype)) names.push_back(field);
    return names;
  }
};

struct FloatLimitsType final : LimitsType {
  FloatLimitsType() : LimitsType("torch.finfo") {
    set_constructor("type=", [](const Bound& args) {
      return the_type<FloatLimitsType>().of(
          args[0].present() ? args[0] : to_value(context.default_float_dtype), Category::kFloat,
          "give a float dtype, or use iinfo for integers");
    });
  }
};

struct IntegerLimitsType final : LimitsType {
  IntegerLimitsType() : LimitsType("torch.iinfo") {
    set_constructor("type", [](const Bound& args) {
      return the_type<IntegerLimitsType>().of(args[0], Category::kInteger,
                                              "give an integer dtype, or use finfo for floats");
    });
  }
};

}  // namespace

void define_dtype_limits(Module& torch) {
  torch.define("finfo", Value(the_type<FloatLimitsType>()));
  torch.define("iinfo", Value(the_type<IntegerLimitsType>()));
}

}  // namespace tsh::interp
