#include "runtime/core/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/common/element.h"
#include "runtime/base/error.h"
#include "runtime/core/context.h"

namespace tsh {

using kernels::convert;
using kernels::visit_dtype;

static_assert(std::endian::native == std::endian::little, "an Element's low bytes must come first");

Scalar Element::number() const {
  return Scalar::load(reinterpret_cast<const std::byte*>(&bits), dtype);
}

Scalar Scalar::load(const std::byte* element, Dtype dtype) {
  return visit_dtype(dtype, [&]<typename T>(T value) -> Scalar {
    std::memcpy(&value, element, sizeof value);
    if (dtype == Dtype::kBool) return convert<int64_t>(value) != 0;
    if (tsh::is_floating(dtype)) return convert<double>(value);
    return convert<int64_t>(value);
  });
}

Dtype Scalar::natural_dtype() const { return is_floating() ? context.default_float_dtype : dtype_; }

Element Scalar::wrapped(Dtype dtype) const {
  Element element = {0, dtype};
  visit_dtype(dtype, [&]<typename T>(T) {
    const T value = is_floating() ? convert<T>(real_) : convert<T>(integer_);
    std::memcpy(&element.bits, &value, sizeof value);
  });
  return element;
}

bool Scalar::fits(Dtype dtype) const {
  if (dtype == Dtype::kBool || (dtype == Dtype::kInt64 && !is_floating())) return true;
  const double value = to_double();
  const double highest = highest_value(dtype);
  if (tsh::is_floating(dtype)) return !std::isfinite(value) || std::abs(value) <= highest;
  // PyTorch lets a negative integer wrap into an unsigned dtype.
  if (dtype == Dtype::kUInt8 && !is_floating()) return std::abs(value) <= highest;
  return value >= lowest_value(dtype) && value < highest + 1;
}

Element Scalar::checked(Dtype dtype) const {
  if (!fits(dtype)) {
    throw RuntimeError(
        "{} does not fit in {}, which holds {:.10g} to {:.10g}\nhelp: use a wider dtype", text(),
        name_of(dtype), lowest_value(dtype), highest_value(dtype));
  }
  return wrapped(dtype);
}

std::string Scalar::text() const {
  if (is_bool()) return integer_ != 0 ? "True" : "False";
  return is_floating() ? fmt::format("{}", real_) : fmt::format("{}", integer_);
}

}  // namespace tsh
