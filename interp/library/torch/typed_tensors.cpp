#include "interp/library/torch/typed_tensors.h"

#include <vector>

#include "interp/library/torch/nested.h"
#include "interp/library/torch/numpy_values.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"

namespace tsh::interp {
namespace {

// By dtype.
constexpr std::array<std::string_view, kDtypes.size()> kDtypePrefixes = {"Bool",
                                                                         "Byte",
                                                                         "Char",
                                                                         "Short",
                                                                         "Int",
                                                                         "Long",
                                                                         "Half",
                                                                         "BFloat16",
                                                                         "Float",
                                                                         "Double",
                                                                         "ComplexFloat",
                                                                         "ComplexDouble",
                                                                         "UInt16",
                                                                         "UInt32",
                                                                         "UInt64",
                                                                         "Float8_e4m3fn",
                                                                         "Float8_e5m2",
                                                                         "Float8_e4m3fnuz",
                                                                         "Float8_e5m2fnuz",
                                                                         "Float8_e8m0fnu"};

// Under --device, torch.FloatTensor stands for that device too, which print also leaves out.
bool has_plain_name(Device device) {
  return device == Device::kCpu || device == context.unprinted_device;
}

// The module that has the class: torch, torch.cuda or torch.sparse.
enum class Family : uint8_t { kTorch, kCuda, kSparse };
constexpr std::array<std::string_view, 3> kFamilyPrefixes = {"", "cuda.", "sparse."};

// torch.sparse.FloatTensor(indices, values[, size]), or (*sizes) for one without entries.
Tensor construct_sparse(std::string_view name, const Arguments& arguments, Dtype dtype,
                        Device device) {
  begin_operation(name);
  const Argument given = arguments.positional;
  if (arguments.keyword_names.empty() && !given.empty()) {
    if (given.size() == 1 ? Parameter<IntOrInts>::accepts(given[0])
                          : std::ranges::all_of(given, Parameter<int64_t>::accepts)) {
      const DimVector sizes = Parameter<IntSpan>::from(given);
      return sparse::without_entries(sizes, static_cast<int>(sizes.size()), dtype, device);
    }
    const bool sized = given.size() == 3 && Parameter<IntSpan>::accepts(given[2]);
    if ((sized || given.size() == 2) && is_tensor(given[0]) && is_tensor(given[1])) {
      const DimVector sizes = sized ? Parameter<IntSpan>::from(given.last(1)) : DimVector();
      return sparse::construct(as_tensor(given[0]), as_tensor(given[1]),
                               sized ? std::optional<IntSpan>(sizes) : std::nullopt);
    }
  }
  throw TypeError(
      "sparse.{}() takes sizes, or tensors of indices and values and perhaps a size; "
      "sparse_coo_tensor takes more",
      name);
}

class TypedTensorType final : public Type {
 public:
  TypedTensorType(Dtype dtype, Family family)
      : Type(Symbol(fmt::format("torch.{}{}Tensor", kFamilyPrefixes[static_cast<size_t>(family)],
                                kDtypePrefixes[static_cast<size_t>(dtype)]))
                 .text()),
        dtype_(dtype),
        family_(family) {}

  Dtype dtype() const { return dtype_; }
  Family family() const { return family_; }
  Device device() const {
    return family_ == Family::kCuda ? Device::kCuda : context.unprinted_device;
  }

  Value call(const Arguments& arguments) const override {
    return family_ == Family::kSparse
               ? to_value(construct_sparse(name(), arguments, dtype_, device()))
               : construct_tensor(name(), arguments, {dtype_, device()});
  }
  bool is_instance(const Value& value) const override {
    if (!is_tensor(value)) return false;
    const Tensor tensor = as_tensor(value);
    return tensor.dtype() == dtype_ && tensor.is_sparse() == (family_ == Family::kSparse) &&
           (family_ == Family::kCuda ? tensor.device() == Device::kCuda
                                     : has_plain_name(tensor.device()));
  }
  Value get_class_property(Symbol name) const override {
    if (name.text() == "dtype") return to_value(dtype_);
    if (name.text() == "is_cuda") return to_value(family_ == Family::kCuda);
    return name.text() == "is_sparse" ? to_value(family_ == Family::kSparse) : Value();
  }

 private:
  Dtype dtype_;
  Family family_;
};

const std::vector<const TypedTensorType*>& typed_tensor_types() {
  static const auto& types = *[] {
    auto* made = new std::vector<const TypedTensorType*>();
    for (const Family family : {Family::kTorch, Family::kCuda, Family::kSparse}) {
      for (const Dtype dtype : kBasicDtypes) {
        if (family != Family::kSparse || dtype != Dtype::kBool)
          made->push_back(&make_immortal<TypedTensorType>(dtype, family));
      }
    }
    return made;
  }();
  return types;
}

Tensor alias_as(std::string_view name, const Tensor& tensor, const TensorOptions& fixed) {
  if (!fixed.dtype || (tensor.dtype() == fixed.dtype && tensor.device() == fixed.device))
    return alias(tensor);
  throw TypeError("{}() aliases a tensor of {} on {}, but got {} on {}\nhelp: convert with .to(…)",
                  name, name_of(*fixed.dtype), name_of(fixed.device_or_default()),
                  name_of(tensor.dtype()), name_of(tensor.device()));
}

Tensor on_storage(const Value& storage, const TensorOptions& options) {
  if (const std::optional<Dtype> own = dtype_of_storage(storage); own && own != options.dtype) {
    throw RuntimeError(
        "a tensor of {} cannot be made on a storage of {}\nhelp: use storage.untyped()",
        name_of(options.dtype_or_float()), repr(to_value(*own)));
  }
  return set_to_storage(zeros(contiguous_layout(DimVector{0}), options), *find_storage(storage));
}

Tensor from_one(std::string_view name, const Value& given, const TensorOptions& options) {
  if (find_storage(given) != nullptr) return on_storage(given, options);
  if (is_numpy_array(given)) return to(tensor_on_array(given), {options.dtype, options.device});
  if (sequence_items(given) || is_range(given)) return from_nested_lists(given, options);
  refuse_if_opaque(given);
  throw TypeError(
      "{}() takes sizes or a list of values, not {}\nhelp: for one number use tensor(…)", name,
      type_name(given));
}

}  // namespace

void define_typed_tensors(Module& torch) {
  const std::array modules = {Value(torch), torch.find(Symbol("cuda")),
                              torch.find(Symbol("sparse"))};
  for (const TypedTensorType* type : typed_tensor_types())
    modules[static_cast<size_t>(type->family())].as<Module>().define(type->name(), Value(*type));
}

Value construct_tensor(std::string_view name, const Arguments& arguments,
                       const TensorOptions& fixed) {
  begin_operation(name);
  const Device device = fixed.device_or_default();
  Argument given = arguments.positional;
  bool sized = false;
  for (size_t i = 0; i < arguments.keyword_names.size(); ++i) {
    const std::string_view keyword = arguments.keyword_names[i].text();
    const Value& value = arguments.keyword_values[i];
    if (keyword == "device" && Parameter<std::optional<Device>>::accepts(value)) {
      if (value.is_none() || usable_device(value) == device) continue;
      throw RuntimeError("{}() makes tensors on {} only; tensor(…) and empty(…) take any device=",
                         name, name_of(device));
    }
    sized = keyword == "size" && Parameter<IntSpan>::accepts(value);
    if (!given.empty() || (!sized && keyword != "data"))
      throw TypeError("{}() cannot take {}=; tensor(…) and empty(…) have more options", name,
                      keyword);
    given = {&value, 1};
  }
  const TensorOptions options = {fixed.dtype_or_float(), device};
  if (given.empty()) return to_value(zeros(contiguous_layout(DimVector{0}), options));
  if (given.size() == 1 && is_tensor(given[0]))
    return to_value(alias_as(name, as_tensor(given[0]), fixed));
  // A Size gives sizes, but any other tuple gives values.
  if (given.size() == 1 && !sized && !given[0].is(Kind::kInt) && &type_of(given[0]) != &size_type())
    return to_value(from_one(name, given[0], options));
  if (given.size() > 1 && !std::ranges::all_of(given, Parameter<int64_t>::accepts))
    throw TypeError(
        "several arguments to {0}() must be sizes\nhelp: put values in a list: {0}([…])", name);
  return to_value(uninitialized(contiguous_layout(Parameter<IntSpan>::from(given)), options));
}

std::string type_text(const Tensor& tensor) {
  const Device device = tensor.device();
  return fmt::format(
      "torch.{}{}{}Tensor", has_plain_name(device) ? "" : fmt::format("{}.", name_of(device)),
      tensor.is_sparse() ? "sparse." : "", kDtypePrefixes[static_cast<size_t>(tensor.dtype())]);
}

TensorOptions options_of_type(const Value& type) {
  const auto* given_class = type.try_as<Type>();
  if (given_class == nullptr && !type.is(Kind::kStr)) {
    if (const std::optional<Dtype> dtype = find_dtype(type)) return {dtype};
    throw TypeError("expected a dtype, or a class such as torch.FloatTensor, but got {}",
                    type_name(type));
  }
  const std::string_view name =
      given_class != nullptr ? given_class->qualified_name() : type.as<Str>().text();
  if (name == tensor_type().qualified_name())
    return {context.default_float_dtype, context.default_device};
  for (const TypedTensorType* known : typed_tensor_types()) {
    if (known->qualified_name() == name) return {known->dtype(), known->device()};
  }
  throw ValueError(
      "'{}' is no type of tensor\nhelp: give a dtype, or a name such as 'torch.FloatTensor'", name);
}

}  // namespace tsh::interp
