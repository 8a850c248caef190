#include "interp/library/numpy/conversion.h"

#include <array>
#include <vector>

#include "interp/library/numpy/bridge.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/scalar.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/range.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/creation.h"

namespace tsh::interp::numpy {
namespace {

bool is_nested(const Value& value) { return sequence_items(value) || is_range(value); }

// As Python's own int() and float() would, where a conversion between arrays just wraps.
void check_number_fits(Scalar number, Dtype dtype) {
  if (dtype == Dtype::kBool || is_complex(dtype)) return;
  if (number.is_complex()) {
    throw TypeError("{} cannot be stored as {}\nhelp: take its .real", number.text(),
                    name_of(dtype));
  }
  if (is_floating(dtype)) return;
  const auto whole = static_cast<double>(truncate_to_int(to_value(number)));
  if (whole < lowest_value(dtype) || whole > highest_value(dtype)) {
    throw OverflowError("{} does not fit in {}\nhelp: use a wider dtype", number.text(),
                        name_of(dtype));
  }
}

// Reads numbers, and evenly nested sequences of them or of arrays.
class Collector {
 public:
  Collector(const Value& data, std::optional<Dtype> wanted) : wanted_(wanted) { add(data, 0); }

  Ref<Array> array() const {
    const Dtype dtype = wanted_.value_or(found_.value_or(Dtype::kFloat64));
    std::vector<Scalar> numbers = numbers_;
    for (Scalar& number : numbers) number = number.wrapped(dtype).number();
    return owner_of(from_values(sizes_, numbers, dtype, Device::kCpu));
  }

 private:
  void add(const Value& data, size_t depth) {
    if (is_nested(data)) {
      add_dimension(depth, length(data));
      if (length(data) == 0) end_at(depth + 1);
      for (const Value& item : collect(data)) add(item, depth + 1);
    } else if (const std::optional<Scalar> number = python_number_in(data)) {
      if (wanted_) check_number_fits(*number, *wanted_);
      add_numbers({&*number, 1}, default_dtype(*number), depth);
    } else if (const auto* scalar = data.try_as<ArrayScalar>()) {
      add_numbers(std::array{scalar->stored.element.number()}, scalar->stored.element.dtype, depth);
    } else if (is_array(data) || is_tensor(data)) {
      add_array(*as_array(data), depth);
    } else {
      throw MissingFeature<kTypeError>(
          "tensorsh leaves out arrays of text and of objects, such as {}", describe_type(data));
    }
  }

  void add_array(const Array& array, size_t depth) {
    for (const int64_t size : array.sizes()) add_dimension(depth++, size);
    const Tensor values = values_of(array);
    std::vector<Scalar> numbers;
    walk_indices(values.sizes(), [&](IntSpan index) {
      numbers.push_back(element_at(values, index));
      return true;
    });
    add_numbers(numbers, array.dtype(), depth);
  }

  void add_numbers(std::span<const Scalar> numbers, Dtype dtype, size_t depth) {
    end_at(depth);
    numbers_.insert(numbers_.end(), numbers.begin(), numbers.end());
    found_ = promote(found_.value_or(dtype), dtype);
  }

  // The first item at each depth sets the size there.
  void add_dimension(size_t depth, int64_t size) {
    if (depth == sizes_.size() && !has_ended_) {
      sizes_.push_back(size);
      check_item_count(element_count(sizes_));
    }
    if (depth >= sizes_.size() || sizes_[depth] != size) refuse_ragged(depth);
  }

  void end_at(size_t depth) {
    has_ended_ = true;
    if (depth != sizes_.size()) refuse_ragged(depth);
  }

  [[noreturn]] void refuse_ragged(size_t depth) const {
    throw ValueError(
        "the sequences are ragged: the first items have the shape {}, and another differs at axis "
        "{}\nhelp: pad them to one shape",
        tuple_text(sizes_), depth);
  }

  std::optional<Dtype> wanted_;
  std::optional<Dtype> found_;
  DimVector sizes_;
  bool has_ended_ = false;
  std::vector<Scalar> numbers_;
};

}  // namespace

Ref<Array> as_array(const Value& value, std::optional<Dtype> dtype) {
  if (!is_array(value) && !is_tensor(value)) return Collector(value, dtype).array();
  Ref<Array> array = is_tensor(value) ? to_numpy(as_tensor(value), false) : Ref(&value.as<Array>());
  if (!dtype || dtype == array->dtype()) return array;
  return copy_of(*array, Order::kKeep, *dtype, StepKind::kForcedCopy);
}

Ref<Array> as_array_unless_tensor(const Value& value) {
  if (!is_tensor(value)) return as_array(value);
  throw MissingFeature<kTypeError>(
      "tensorsh leaves out NumPy's {} of a tensor\nhelp: pass x.numpy(), or use the tensor's own "
      "method",
      context.operation.name);
}

bool is_array_like(const Value& value) {
  return is_scalar(value) || is_array(value) || is_tensor(value) || is_nested(value);
}

std::optional<Scalar> python_number_in(const Value& value) {
  if (!is_scalar(value) || value.try_as<ArrayScalar>() != nullptr) return std::nullopt;
  return as_scalar(value);
}

int64_t to_truncated_int(const Value& value) {
  if (const std::optional<int64_t> whole = type_of(value).index(value)) return *whole;
  if (value.is(Kind::kStr)) {
    throw MissingFeature<kTypeError>("tensorsh leaves out text in place of an int in {}",
                                     context.operation.name);
  }
  return truncate_to_int(Value::real(to_double(value)));
}

Dtype default_dtype(Scalar number) {
  if (number.is_complex()) return Dtype::kComplex128;
  return number.is_floating() ? Dtype::kFloat64 : number.natural_dtype();
}

}  // namespace tsh::interp::numpy
