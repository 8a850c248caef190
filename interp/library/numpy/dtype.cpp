#include "interp/library/numpy/dtype.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/convert.h"
#include "interp/library/torch/descriptors.h"
#include "interp/values/native.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/promotion.h"
#include "runtime/io/stored.h"

namespace tsh::interp::numpy {
namespace {

constexpr std::string_view kKinds = "buifc";

struct DtypeObject final : Object {
  explicit DtypeObject(Dtype which) : dtype(which) {}
  const Type& type() const override { return dtype_type(); }

  const Dtype dtype;
};

std::optional<Dtype> dtype_named(std::string_view name) {
  if (name == "float" || name == "double") return Dtype::kFloat64;
  if (name == "int") return Dtype::kInt64;
  if (name == "complex") return Dtype::kComplex128;
  if (name.find_first_of("<=|") == 0) name.remove_prefix(1);
  for (const Dtype dtype : kDtypes) {
    if (exists_in_numpy(dtype) && (name == name_of(dtype) || name == io::stored_dtype(dtype).numpy))
      return dtype;
  }
  return std::nullopt;
}

std::optional<Dtype> find_numpy_dtype(const Value& value) {
  if (const auto* object = value.try_as<DtypeObject>()) return object->dtype;
  if (value.is(Kind::kStr)) return dtype_named(value.as<Str>().text());
  const auto* type = value.try_as<Type>();
  if (type == nullptr) return std::nullopt;
  const std::optional<Dtype> of_python = find_dtype(value);
  return of_python ? of_python : dtype_of_scalars(*type);
}

Dtype dtype_with(char kind, int64_t size) { return *dtype_named(fmt::format("{}{}", kind, size)); }

class DtypeType final : public Type {
 public:
  DtypeType() : Type("numpy.dtype") {
    set_constructor("dtype", [](const Bound& args) {
      return dtype_object(args[0].is_none() ? Dtype::kFloat64 : to_dtype(args[0]));
    });
  }

  std::string str(const Value& self) const override { return std::string(name_of(of(self))); }
  std::string repr(const Value& self) const override {
    return fmt::format("dtype('{}')", str(self));
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    // NumPy converts the other operand to a dtype, and None stands for the default one.
    const auto converted = [](const Value& value) {
      return value.is_none() ? std::optional(Dtype::kFloat64) : find_numpy_dtype(value);
    };
    return equality_result(op, converted(left) == converted(right));
  }
  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "name") return make_str(str(self));
    if (name.text() == "itemsize") return Value::integer(element_size(of(self)));
    if (name.text() == "kind") return make_str({kind_of(of(self))});
    return name.text() == "type" ? Value(scalar_type(of(self))) : Value();
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"name", "itemsize", "kind", "type"};
  }
  std::string why_left_out(const Value& /*self*/, Symbol name) const override {
    return why_left_out_of_numpy(name.text());
  }

 private:
  static Dtype of(const Value& self) { return self.as<DtypeObject>().dtype; }
};

}  // namespace

bool exists_in_numpy(Dtype dtype) { return !io::stored_dtype(dtype).numpy.empty(); }

char kind_of(Dtype dtype) { return io::stored_dtype(dtype).numpy.front(); }

const Type& dtype_type() { return the_type<DtypeType>(); }

Value dtype_object(Dtype dtype) {
  static std::array<const DtypeObject*, kDtypes.size()> objects;
  const DtypeObject*& object = objects[static_cast<size_t>(dtype)];
  if (object == nullptr) object = &make_immortal<DtypeObject>(dtype);
  return Value(*object);
}

Dtype to_dtype(const Value& value) {
  if (const std::optional<Dtype> dtype = find_numpy_dtype(value)) return *dtype;
  if (find_dtype(value))
    throw TypeError("{} is PyTorch's dtype, not NumPy's\nhelp: write np. for torch.", repr(value));
  throw MissingFeature<kTypeError>(
      "tensorsh leaves out the dtype {}\nits arrays hold bools and numbers, in this machine's "
      "byte order",
      repr(value));
}

std::optional<Dtype> to_optional_dtype(const Value& value) {
  return is_omitted(value) ? std::nullopt : std::optional(to_dtype(value));
}

Dtype promote(Dtype a, Dtype b) {
  if (kKinds.find(kind_of(a)) > kKinds.find(kind_of(b))) std::swap(a, b);
  if (a == Dtype::kBool) return b;
  if (kind_of(a) == kind_of(b)) return element_size(a) > element_size(b) ? a : b;
  if (is_complex(b)) return complex_dtype(promote(a, real_dtype(b)));
  // An integer needs twice its bytes in a higher kind.
  const int64_t size = std::max(2 * element_size(a), element_size(b));
  return size > 8 ? Dtype::kFloat64 : dtype_with(kind_of(b), size);
}

Dtype promote_with_number(Dtype strong, Dtype weak) {
  if (can_cast(weak, strong)) return strong;
  return is_floating(strong) ? complex_dtype(strong) : weak;
}

bool can_store(Dtype from, Dtype to) {
  return kKinds.find(kind_of(from)) <= kKinds.find(kind_of(to));
}

}  // namespace tsh::interp::numpy
