#include "interp/library/torch/typed_tensors.h"

#include <vector>

#include "interp/library/torch/nested.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"
#include "runtime/print/print.h"

namespace tsh::interp {
namespace {

// By dtype.
constexpr std::array<std::string_view, kDtypes.size()> kPrefixes = {
    "Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double"};

// Under --device the plain names stand for that device, as it goes without saying in print too.
bool has_plain_name(Device device) {
  return device == Device::kCpu || device == context.unprinted_device;
}

// Where a class lives, and so what it makes.
enum class Home : uint8_t { kTorch, kCuda, kSparse };
constexpr std::array<std::string_view, 3> kHomes = {"", "cuda.", "sparse."};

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
  TypedTensorType(Dtype dtype, Home home)
      : Type(Symbol(fmt::format("torch.{}{}Tensor", kHomes[static_cast<size_t>(home)],
                                kPrefixes[static_cast<size_t>(dtype)]))
                 .text()),
        dtype_(dtype),
        home_(home) {}

  Dtype dtype() const { return dtype_; }
  Home home() const { return home_; }
  Device device() const { return home_ == Home::kCuda ? Device::kCuda : context.unprinted_device; }

  Value call(const Arguments& arguments) const override {
    return home_ == Home::kSparse ? to_value(construct_sparse(name(), arguments, dtype_, device()))
                                  : construct_tensor(name(), arguments, dtype_, device());
  }
  bool is_instance(const Value& value) const override {
    if (!is_tensor(value)) return false;
    const Tensor tensor = as_tensor(value);
    return tensor.dtype() == dtype_ && tensor.is_sparse() == (home_ == Home::kSparse) &&
           (home_ == Home::kCuda ? tensor.device() == Device::kCuda
                                 : has_plain_name(tensor.device()));
  }
  Value get_class_property(Symbol name) const override {
    if (name.text() == "dtype") return to_value(dtype_);
    if (name.text() == "is_cuda") return to_value(home_ == Home::kCuda);
    return name.text() == "is_sparse" ? to_value(home_ == Home::kSparse) : Value();
  }

 private:
  Dtype dtype_;
  Home home_;
};

const std::vector<const TypedTensorType*>& typed_tensor_types() {
  static const auto& types = *[] {
    auto* made = new std::vector<const TypedTensorType*>();
    for (const Home home : {Home::kTorch, Home::kCuda, Home::kSparse}) {
      for (const Dtype dtype : kDtypes) {
        if (home != Home::kSparse || dtype != Dtype::kBool)
          made->push_back(&make_immortal<TypedTensorType>(dtype, home));
      }
    }
    return made;
  }();
  return types;
}

Tensor alias_as(std::string_view name, const Tensor& tensor, const TensorOptions& options) {
  if (name == "Tensor" || (tensor.dtype() == options.dtype && tensor.device() == options.device))
    return alias(tensor);
  throw TypeError("{}() aliases a tensor of {} on {}, but got {} on {}\nhelp: convert with .to(…)",
                  name, name_of(options.dtype_or_float()), name_of(options.device_or_default()),
                  name_of(tensor.dtype()), name_of(tensor.device()));
}

Tensor on_storage(const Value& storage, const TensorOptions& options) {
  const Value own = type_of(storage).get_property(storage, Symbol("dtype"));
  if (own.present() && find_dtype(own) != options.dtype) {
    throw RuntimeError(
        "a tensor of {} cannot be made on a storage of {}\nhelp: use storage.untyped()",
        name_of(options.dtype_or_float()), repr(own));
  }
  return set_to_storage(zeros(contiguous_layout(DimVector{0}), options), *find_storage(storage));
}

Tensor from_one(std::string_view name, const Value& given, const TensorOptions& options) {
  if (is_tensor(given)) return alias_as(name, as_tensor(given), options);
  if (find_storage(given) != nullptr) return on_storage(given, options);
  if (sequence_items(given) || is_range(given)) return from_nested_lists(given, options);
  throw TypeError(
      "{}() takes sizes or a list of values, not {}\nhelp: for one number use tensor(…)", name,
      type_name(given));
}

}  // namespace

void define_typed_tensors(Module& torch) {
  const std::array homes = {Value(torch), torch.find(Symbol("cuda")), torch.find(Symbol("sparse"))};
  for (const TypedTensorType* type : typed_tensor_types())
    homes[static_cast<size_t>(type->home())].as<Module>().define(type->name(), Value(*type));
}

Value construct_tensor(std::string_view name, const Arguments& arguments, Dtype dtype,
                       Device device) {
  begin_operation(name);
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
  const TensorOptions options = {dtype, device};
  if (given.empty()) return to_value(zeros(contiguous_layout(DimVector{0}), options));
  // A Size gives sizes, but any other tuple gives values.
  if (given.size() == 1 && !sized && !given[0].is(Kind::kInt) && &type_of(given[0]) != &size_type())
    return to_value(from_one(name, given[0], options));
  if (given.size() > 1 && !std::ranges::all_of(given, Parameter<int64_t>::accepts))
    throw TypeError(
        "several arguments to {0}() must be sizes\nhelp: put values in a list: {0}([…])", name);
  return to_value(zeros(contiguous_layout(Parameter<IntSpan>::from(given)), options));
}

std::string type_text(const Tensor& tensor) {
  const Device device = tensor.device();
  return fmt::format(
      "torch.{}{}{}Tensor", has_plain_name(device) ? "" : fmt::format("{}.", name_of(device)),
      tensor.is_sparse() ? "sparse." : "", kPrefixes[static_cast<size_t>(tensor.dtype())]);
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
