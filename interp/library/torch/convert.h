#pragma once

// Between the language's values and the runtime's types.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "interp/library/torch/descriptors.h"
#include "interp/values/dict.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/core/operand.h"
#include "runtime/ops/reduce.h"

namespace tsh::interp {

inline bool is_tensor(const Value& value) { return value.is(Kind::kTensor); }

bool is_boxed_scalar(const Value& value);
// One of Python's numbers, or of NumPy's.
inline bool is_scalar(const Value& value) {
  return value.is_number() || (value.is(Kind::kOther) && is_boxed_scalar(value));
}

// as_tensor and as_scalar do not check the value's kind.
inline Tensor as_tensor(const Value& value) {
  return Tensor(Ref(static_cast<TensorImpl*>(value.counted())));
}
Scalar as_boxed_scalar(const Value& number);
inline Scalar as_scalar(const Value& number) {
  if (number.is_counted()) return as_boxed_scalar(number);
  if (number.is(Kind::kFloat)) return number.as_float();
  return number.is(Kind::kBool) ? Scalar(number.as_int() != 0) : Scalar(number.as_int());
}

// A tensor's __dict__, or null.
inline Ref<Dict> attributes_of(const Tensor& tensor) {
  return Ref(static_cast<Dict*>(tensor.impl().attributes.get()));
}

inline Value to_value(Value value) { return value; }
inline Value to_value(Tensor tensor) {
  return Value::adopt(Kind::kTensor, std::move(tensor).leak());
}
inline Value to_value(bool flag) { return Value::boolean(flag); }
inline Value to_value(int64_t number) { return Value::integer(number); }
Value to_value(Scalar number);
Value to_value(IntSpan numbers);                     // A tuple.
Value to_value(const std::vector<Tensor>& tensors);  // A tuple.
Value to_value(const ValuesAndIndices& result);      // Named for the current operation.
template <typename T>
Value to_value(const std::optional<T>& maybe) {
  return maybe ? to_value(*maybe) : Value::none();
}

// The argument for one parameter: one value, or all the integers of `view(2, 3)`.
using Argument = std::span<const Value>;

// A list of ints that may also be given as one int: `int[1]` in PyTorch's schemas.
struct IntOrInts : DimVector {};

// How a C++ parameter of type T gets its argument. `from` may assume that `accepts` held, and what
// it returns converts to T.
template <typename T>
struct Parameter;

template <>
struct Parameter<Value> {
  static constexpr std::string_view kExpected = "any value";
  static bool accepts(const Value& /*value*/) { return true; }
  static const Value& from(Argument arg) { return arg[0]; }
};

// All the remaining positional arguments, for a signature that ends in `*more`.
template <>
struct Parameter<Argument> : Parameter<Value> {
  static Argument from(Argument arg) { return arg; }
};

template <>
struct Parameter<Tensor> {
  static constexpr std::string_view kExpected = "a tensor";
  static bool accepts(const Value& value) { return is_tensor(value); }
  static Tensor from(Argument arg) { return as_tensor(arg[0]); }
};

template <>
struct Parameter<bool> {
  static constexpr std::string_view kExpected = "True or False";
  static bool accepts(const Value& value) { return value.is(Kind::kBool); }
  static bool from(Argument arg) { return arg[0].as_int() != 0; }
};

template <>
struct Parameter<int64_t> {
  static constexpr std::string_view kExpected = "an int";
  static bool accepts(const Value& value) {
    return value.is(Kind::kInt) ||
           (holds_one_integer(value) && (!is_tensor(value) || as_tensor(value).rank() == 0));
  }
  // In a list, and for sizes and positions, a tensor of one element may have dimensions.
  static bool accepts_loosely(const Value& value) {
    return value.is(Kind::kInt) || holds_one_integer(value);
  }
  static int64_t from(Argument arg) {
    return arg[0].is(Kind::kInt) ? arg[0].as_int() : to_index(arg[0]);
  }
  static bool holds_one_integer(const Value& value);  // A tensor, or a scalar of NumPy's.
};

template <>
struct Parameter<Scalar> {
  static constexpr std::string_view kExpected = "a number";
  static bool accepts(const Value& value) { return is_scalar(value) || is_constant_tensor(value); }
  static bool is_constant_tensor(const Value& value);
  static Scalar from(Argument arg) {
    return is_tensor(arg[0]) ? number_in(arg[0]) : as_scalar(arg[0]);
  }
  static Scalar number_in(const Value& tensor);
};

template <>
struct Parameter<double> : Parameter<Scalar> {
  static double from(Argument arg) { return Parameter<Scalar>::from(arg).to_double(); }
};

template <>
struct Parameter<Operand> {
  static constexpr std::string_view kExpected = "a tensor or a number";
  static bool accepts(const Value& value) { return is_tensor(value) || is_scalar(value); }
  [[gnu::always_inline]] static Operand from(Argument arg) {
    return is_tensor(arg[0]) ? Operand(as_tensor(arg[0])) : Operand(as_scalar(arg[0]));
  }
};

template <>
struct Parameter<std::string_view> {
  static constexpr std::string_view kExpected = "a str";
  static bool accepts(const Value& value) { return value.is(Kind::kStr); }
  static std::string_view from(Argument arg) { return arg[0].as<Str>().text(); }
};

template <>
struct Parameter<IntSpan> {
  static constexpr std::string_view kExpected = "a tuple of ints";
  static bool accepts(const Value& value);
  static DimVector from(Argument arg);
};

// For lists that may have more than kMaxRank items, which a DimVector cannot hold.
template <>
struct Parameter<std::vector<int64_t>> {
  static constexpr std::string_view kExpected = "a list of ints";
  static bool accepts(const Value& value) { return Parameter<IntSpan>::accepts(value); }
  static std::vector<int64_t> from(Argument arg);
};

template <>
struct Parameter<IntOrInts> {
  static constexpr std::string_view kExpected = "an int or a tuple of ints";
  static bool accepts(const Value& value) {
    return Parameter<int64_t>::accepts_loosely(value) || Parameter<IntSpan>::accepts(value);
  }
  static IntOrInts from(Argument arg) { return {Parameter<IntSpan>::from(arg)}; }
};

template <>
struct Parameter<std::span<const Tensor>> {
  static constexpr std::string_view kExpected = "a list or tuple of tensors";
  static bool accepts(const Value& value);
  static std::vector<Tensor> from(Argument arg);
};

template <>
struct Parameter<Dtype> {
  static constexpr std::string_view kExpected = "a dtype such as torch.float32";
  static bool accepts(const Value& value) { return find_dtype(value).has_value(); }
  static Dtype from(Argument arg) { return find_dtype(arg[0]).value(); }
};

template <>
struct Parameter<MemoryFormat> {
  static constexpr std::string_view kExpected = "a memory format such as torch.channels_last";
  static bool accepts(const Value& value) { return find_memory_format(value).has_value(); }
  static MemoryFormat from(Argument arg) { return find_memory_format(arg[0]).value(); }
};

template <>
struct Parameter<Device> {
  static constexpr std::string_view kExpected = R"(a device such as "cpu")";
  static bool accepts(const Value& value) { return names_device(value); }
  static Device from(Argument arg) { return usable_device(arg[0]); }
};

// None, or an omitted `name=`.
inline bool is_omitted(const Value& value) { return value.is_none() || !value.present(); }

template <typename T>
struct Parameter<std::optional<T>> {
  static constexpr std::string_view kExpected = Parameter<T>::kExpected;
  static bool accepts(const Value& value) {
    return is_omitted(value) || Parameter<T>::accepts(value);
  }
  static auto from(Argument arg) {
    return is_omitted(arg[0]) ? std::nullopt : std::optional(Parameter<T>::from(arg));
  }
};

// Optional dimensions may always be given as one int.
template <>
struct Parameter<std::optional<IntSpan>> : Parameter<std::optional<IntOrInts>> {};

}  // namespace tsh::interp
