#include "interp/library/torch/descriptors.h"

#include <algorithm>
#include <charconv>

#include "interp/library/torch/convert.h"
#include "interp/values/complex.h"
#include "interp/values/exception.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/error.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

// One of a fixed set of values, such as torch.float32. Each exists once, so `is` compares them.
struct Constant final : Object {
  Constant(const Type& of_type, std::string_view text, int number)
      : own_type(of_type), name(text), code(number) {}
  const Type& type() const override { return own_type; }

  const Type& own_type;
  const std::string_view name;
  const int code;  // The value of the C++ enumerator.
};

struct ConstantType : Type {
  using Type::Type;
  std::string repr(const Value& self) const override {
    return fmt::format("torch.{}", self.as<Constant>().name);
  }
};

struct DtypeType final : ConstantType {
  DtypeType() : ConstantType("torch.dtype") {}

  Value get_property(const Value& self, Symbol name) const override {
    const auto dtype = static_cast<Dtype>(self.as<Constant>().code);
    if (name.text() == "itemsize") return Value::integer(element_size(dtype));
    if (name.text() == "is_floating_point") return Value::boolean(is_floating(dtype));
    if (name.text() == "is_signed") return Value::boolean(lowest_value(dtype) < 0);
    if (name.text() == "is_complex") return Value::boolean(is_complex(dtype));
    return {};
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"itemsize", "is_floating_point", "is_signed", "is_complex"};
  }
};

struct MemoryFormatType final : ConstantType {
  MemoryFormatType() : ConstantType("torch.memory_format") {}
};

struct LayoutType final : ConstantType {
  LayoutType() : ConstantType("torch.layout") {}
};

template <typename Enum, typename OfType>
std::optional<Enum> find_constant(const Value& value) {
  if (&type_of(value) != &the_type<OfType>()) return std::nullopt;
  return static_cast<Enum>(value.as<Constant>().code);
}

// A device as a script names it, which need not exist.
struct DeviceName {
  std::string_view kind;
  std::optional<int64_t> index;

  std::string text() const {
    return index ? fmt::format("{}:{}", kind, *index) : std::string(kind);
  }
  bool operator==(const DeviceName&) const = default;
};

struct DeviceObject final : Object {
  explicit DeviceObject(DeviceName named) : name(named) {}
  const Type& type() const override;

  const DeviceName name;
};

DeviceName with_index(DeviceName name, int64_t index) {
  if (index < 0 || name.index) {
    throw RuntimeError("cannot give device '{}' the index {}\nhelp: give one index, 0 or more",
                       name.text(), index);
  }
  return {name.kind, index};
}

DeviceName read_device(const Value& value) {
  if (const auto* device = value.try_as<DeviceObject>()) return device->name;
  if (value.is(Kind::kInt)) return with_index({"cuda"}, value.as_int());
  static constexpr std::array<std::string_view, 6> kKinds = {"cpu", "cuda", "meta",
                                                             "mps", "xpu",  "xla"};
  const std::string_view text = text_argument(value, "a device");
  const size_t colon = text.find(':');
  if (const auto* kind = std::ranges::find(kKinds, text.substr(0, colon)); kind != kKinds.end()) {
    if (colon == std::string_view::npos) return {*kind};
    int64_t index = 0;
    const auto [end, error] =
        std::from_chars(text.data() + colon + 1, text.data() + text.size(), index);
    if (error == std::errc() && end == text.data() + text.size()) return with_index({*kind}, index);
  }
  throw RuntimeError("{} is not a device\nhelp: use \"cpu\", \"cuda\", \"cuda:0\" or \"meta\"",
                     repr(value));
}

struct DeviceType final : Type {
  DeviceType() : Type("torch.device") {
    set_constructor("type, index=None", [](const Bound& args) -> Value {
      const DeviceName name = read_device(args[0]);
      return make_ref<DeviceObject>(args[1].is_none() ? name : with_index(name, to_index(args[1])));
    });
  }

  static const DeviceName& name_in(const Value& self) { return self.as<DeviceObject>().name; }

  std::string str(const Value& self) const override { return name_in(self).text(); }
  std::string repr(const Value& self) const override {
    const auto& [kind, index] = name_in(self);
    return fmt::format("device(type='{}'{})", kind, index ? fmt::format(", index={}", *index) : "");
  }
  uint64_t hash(const Value& self) const override { return std::hash<std::string>()(str(self)); }
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (&type_of(left) != &type_of(right)) return {};
    return equality_result(op, name_in(left) == name_in(right));
  }
  Value get_property(const Value& self, Symbol name) const override {
    const auto& [kind, index] = name_in(self);
    if (name.text() == "type") return make_str(std::string(kind));
    if (name.text() == "index") return index ? Value::integer(*index) : Value::none();
    return {};
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"type", "index"};
  }

  // `with torch.device("meta"):` makes it the default for the block.
  Value enter(const Value& self) const override {
    outer_defaults_.push_back(std::exchange(context.default_device, usable_device(self)));
    return self;
  }
  bool exit(const Value& /*self*/, const Exception* /*exception*/) const override {
    if (outer_defaults_.empty()) return false;
    context.default_device = outer_defaults_.back();
    outer_defaults_.pop_back();
    return false;
  }

 private:
  mutable std::vector<Device> outer_defaults_;
};

const Type& DeviceObject::type() const { return the_type<DeviceType>(); }

}  // namespace

Value to_value(Dtype dtype) {
  static const auto constants = [] {
    std::array<const Constant*, kDtypes.size()> all{};
    for (size_t i = 0; i < all.size(); ++i) {
      all[i] =
          &make_immortal<Constant>(the_type<DtypeType>(), name_of(kDtypes[i]), static_cast<int>(i));
    }
    return all;
  }();
  return Value(*constants[static_cast<size_t>(dtype)]);
}

Value to_value(Device device) {
  return make_ref<DeviceObject>(read_device(make_str(std::string(name_of(device)))));
}

Value strided_layout() {
  static const Constant& strided = make_immortal<Constant>(the_type<LayoutType>(), "strided", 0);
  return Value(strided);
}

Value sparse_coo_layout() {
  static const Constant& coo = make_immortal<Constant>(the_type<LayoutType>(), "sparse_coo", 1);
  return Value(coo);
}

std::optional<Dtype> find_dtype(const Value& value) {
  if (const auto* type = value.try_as<Type>()) {
    if (type == &float_type()) return Dtype::kFloat64;
    if (type == &complex_type()) return Dtype::kComplex128;
    if (type == &int_type()) return Dtype::kInt64;
    if (type == &bool_type()) return Dtype::kBool;
  }
  return find_constant<Dtype, DtypeType>(value);
}

std::optional<MemoryFormat> find_memory_format(const Value& value) {
  return find_constant<MemoryFormat, MemoryFormatType>(value);
}

bool names_device(const Value& value) {
  return value.is(Kind::kStr) || value.is(Kind::kInt) || value.try_as<DeviceObject>() != nullptr;
}

Device usable_device(const Value& value) {
  const DeviceName name = read_device(value);
  if (name.kind == "cpu") return Device::kCpu;
  if (name.kind == "meta") return Device::kMeta;
  if (name.kind != "cuda")
    throw RuntimeError("tensorsh has no device '{}'\nhelp: use \"cpu\", \"cuda\" or \"meta\"",
                       name.kind);
  backend_of(Device::kCuda);
  if (name.index.value_or(0) != 0) {
    throw RuntimeError(
        "tensorsh uses one GPU, cuda:0, not {}\nhelp: choose which with CUDA_VISIBLE_DEVICES",
        name.text());
  }
  return Device::kCuda;
}

void define_descriptors(Module& torch) {
  for (const Dtype dtype : kDtypes) torch.define(name_of(dtype), to_value(dtype));
  for (const auto& [alias, dtype] : {std::pair{"half", Dtype::kFloat16},
                                     {"float", Dtype::kFloat32},
                                     {"double", Dtype::kFloat64},
                                     {"cfloat", Dtype::kComplex64},
                                     {"cdouble", Dtype::kComplex128},
                                     {"short", Dtype::kInt16},
                                     {"int", Dtype::kInt32},
                                     {"long", Dtype::kInt64}}) {
    torch.define(alias, to_value(dtype));
  }
  for (const auto& [name, format] : {std::pair{"contiguous_format", MemoryFormat::kContiguous},
                                     {"preserve_format", MemoryFormat::kPreserve},
                                     {"channels_last", MemoryFormat::kChannelsLast},
                                     {"channels_last_3d", MemoryFormat::kChannelsLast3d}}) {
    torch.define(name,
                 make_ref<Constant>(the_type<MemoryFormatType>(), name, static_cast<int>(format)));
  }
  torch.define("strided", strided_layout());
  torch.define("sparse_coo", sparse_coo_layout());
  for (const Type* type :
       std::initializer_list<const Type*>{&the_type<DtypeType>(), &the_type<MemoryFormatType>(),
                                          &the_type<LayoutType>(), &the_type<DeviceType>()}) {
    torch.define(type->name(), Value(*type));
  }
}

}  // namespace tsh::interp
