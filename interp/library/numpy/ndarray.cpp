// numpy.ndarray: what an array does under each of the language's protocols.

#include <algorithm>
#include <array>

#include "interp/library/numpy/arithmetic.h"
#include "interp/library/numpy/bridge.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/flags.h"
#include "interp/library/numpy/indexing.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/text.h"
#include "interp/library/numpy/views.h"
#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/reduce.h"

namespace tsh::interp::numpy {
namespace {

class RowIterator final : public Iterator {
 public:
  explicit RowIterator(Value array) : array_(std::move(array)), count_(length(array_)) {}

  uint64_t length_hint() const override { return count_ - next_; }
  Value next() override {
    if (next_ == count_) return {};
    context.site = site_;
    begin_operation("iteration");
    return read_items(array_.as<Array>(), Value::integer(next_++));
  }

 private:
  Value array_;
  int64_t count_;
  int64_t next_ = 0;
  Site site_ = context.site;
};

Value byte_strides(Array& array) {
  DimVector strides = array.layout().strides();
  for (int64_t& stride : strides) stride = checked_mul(stride, element_size(array.dtype()));
  return to_value(IntSpan(strides));
}

Value imaginary_parts(Array& array) {
  if (is_complex(array.dtype())) return part_of(array, 1);
  Ref<Array> none =
      owner_of(zeros(copy_layout(array.layout(), Order::kAny), {array.dtype(), Device::kCpu}));
  none->is_writeable = false;
  return none;
}

struct Property {
  std::string_view name;
  Value (*get)(Array&);
};

constexpr auto kProperties = std::to_array<Property>({
    {"shape", [](Array& a) { return to_value(a.sizes()); }},
    {"strides", byte_strides},
    {"dtype", [](Array& a) { return dtype_object(a.dtype()); }},
    {"ndim", [](Array& a) { return Value::integer(a.rank()); }},
    {"size", [](Array& a) { return Value::integer(a.numel()); }},
    {"itemsize", [](Array& a) { return Value::integer(element_size(a.dtype())); }},
    {"nbytes", [](Array& a) { return Value::integer(a.memory().nbytes()); }},
    {"base", [](Array& a) { return a.base(); }},
    {"flags", flags_of},
    {"ctypes", ctypes_of},
    {"T", [](Array& a) -> Value { return view_of(a, transposed(a.layout())); }},
    {"real", [](Array& a) { return is_complex(a.dtype()) ? Value(part_of(a, 0)) : Value(a); }},
    {"imag", imaginary_parts},
});

// Tensor.__array_priority__ makes NumPy leave an operator to a tensor on its right, which declines.
[[noreturn]] void refuse_tensor_operand() {
  throw TypeError(
      "an array on the left of an operator takes no tensor on the right\nhelp: convert one of "
      "them, with torch.from_numpy or .numpy()");
}

// With a tensor on the left NumPy computes, and Tensor.__array_wrap__ wraps the result.
Value wrapped_for(const Value& left, Value result) {
  if (!is_tensor(left) || !result.present()) return result;
  const Ref<Array> array = as_array(result);
  return to_value(
      from_numpy(array->dtype() == Dtype::kBool ? *as_array(array, Dtype::kUInt8) : *array));
}

class ArrayType final : public Type {
 public:
  ArrayType() : Type("numpy.ndarray") {
    for_each_definition(Form::kMethod, [&](const Definition& method) {
      add_method(Symbol(method.name), make_callable(method, this));
    });
  }

  Value call(const Arguments& /*arguments*/) const override {
    throw MissingFeature<kTypeError>("tensorsh leaves out ndarray()\nhelp: use np.empty");
  }

  std::string repr(const Value& self) const override { return array_repr(self.as<Array>()); }
  std::string str(const Value& self) const override { return array_str(self.as<Array>()); }
  std::string format(const Value& self, std::string_view spec) const override {
    if (self.as<Array>().rank() > 0) return Type::format(self, spec);
    return format_value(scalar_or_array(as_array(self)), spec);
  }
  bool truthy(const Value& self) const override {
    const Array& array = self.as<Array>();
    if (array.numel() == 1) return !item(array.memory()).equals(0);
    throw ValueError(
        "an array of the shape {} is neither true nor false\nhelp: use .any(), .all() or "
        "np.array_equal; to combine masks, use & and |",
        tuple_text(array.sizes()));
  }
  uint64_t hash(const Value& self) const override { refuse_to_hash(self); }
  std::optional<int64_t> index(const Value& self) const override {
    const Array& array = self.as<Array>();
    if (array.rank() > 0 || traits_of(array.dtype()).category != Category::kInteger)
      return std::nullopt;
    return item(array.memory()).to_int();
  }
  Value number(const Value& self) const override {
    const Array& array = self.as<Array>();
    if (array.rank() == 0) return to_number(to_value(item(array.memory())));
    throw TypeError("an array of the shape {} is not a number\nhelp: index it, or use item()",
                    tuple_text(array.sizes()));
  }

  Value unary(UnaryOp op, const Value& self) const override { return array_unary(op, self); }
  Value absolute(const Value& self) const override { return array_absolute(self); }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    if (is_tensor(right)) refuse_tensor_operand();
    return wrapped_for(left, array_binary(op, left, right));
  }
  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    if (is_tensor(right)) refuse_tensor_operand();
    return array_in_place(op, self, right);
  }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (is_tensor(left) || is_tensor(right)) {
      throw MissingFeature<kTypeError>(
          "tensorsh leaves out comparisons of a tensor with an array\nhelp: convert one of them, "
          "with torch.from_numpy or .numpy()");
    }
    return array_comparison(op, left, right);
  }

  int64_t length(const Value& self) const override {
    if (self.as<Array>().rank() == 0) throw TypeError("a 0-d array has no rows\nhelp: use item()");
    return self.as<Array>().sizes()[0];
  }
  Ref<Iterator> iterate(const Value& self) const override { return make_ref<RowIterator>(self); }
  Ref<Iterator> iterate_reversed(const Value& self) const override {
    return iterate(
        get_item(self, make_ref<Slice>(Value::none(), Value::none(), Value::integer(-1))));
  }
  bool contains(const Value& self, const Value& element) const override {
    const Value matches = array_comparison(CompareOp::kEqual, self, element);
    return matches.present() && !item(any(as_array(matches)->memory(), {}, false)).equals(0);
  }
  Value get_item(const Value& self, const Value& key) const override {
    begin_operation("indexing");
    return read_items(self.as<Array>(), key);
  }
  void set_item(const Value& self, const Value& key, const Value& element) const override {
    begin_operation("assignment");
    write_items(self.as<Array>(), key, element);
  }

  Value get_property(const Value& self, Symbol name) const override {
    const auto* property = std::ranges::find(kProperties, name.text(), &Property::name);
    if (property == kProperties.end()) return {};
    begin_operation(property->name);
    return property->get(self.as<Array>());
  }
  void set_property(const Value& self, Symbol name, const Value& value) const override {
    if (is_among(name.text(), "real imag"))
      return set_item(get_property(self, name), Value::ellipsis(), value);
    if (is_among(name.text(), "shape strides dtype flat")) {
      throw MissingFeature<kAttributeError>(
          "tensorsh leaves out setting an array's {}\nhelp: use reshape, as_strided or view",
          name.text());
    }
    throw AttributeError("an array's '{}' cannot be set", name.text());
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    std::vector<std::string_view> names;
    for (const Property& property : kProperties) names.push_back(property.name);
    return names;
  }
  std::string why_left_out(const Value& self, Symbol name) const override {
    constexpr std::string_view kOthers =
        "arg* byteswap choose compress conj* cum* data device dot dump* flat getfield mT "
        "nonzero partition prod put repeat resize round searchsorted setfield sort take "
        "to_device tobytes tofile trace var is_integer as_integer_ratio bit_count numerator "
        "denominator __array*";
    return is_among(name.text(), kOthers) ? why_left_out_of_numpy("")
                                          : Type::why_left_out(self, name);
  }
  std::string explain_missing(const Value& /*self*/, Symbol name) const override {
    if (tensor_type().find_method(name) == nullptr) return {};
    return fmt::format("{} is a method of tensors\nhelp: call torch.from_numpy first", name.text());
  }

  Value shallow_copy(const Value& self) const override {
    begin_operation("copy.copy");
    return copy_of(self.as<Array>(), Order::kKeep, self.as<Array>().dtype());
  }
};

}  // namespace

const Type& array_type() { return the_type<ArrayType>(); }

}  // namespace tsh::interp::numpy
