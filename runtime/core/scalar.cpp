#include "runtime/core/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/common/element.h"
#include "runtime/base/error.h"
#include "runtime/core/context.h"
#include "runtime/core/float8.h"

namespace tsh {

using kernels::convert;
using kernels::visit_dtype;

static_assert(std::endian::native == std::endian::little, "an Element's low bytes must come first");

Element Element::load(const std::byte* bytes, Dtype dtype) {
  Element element(0, dtype);
  std::memcpy(element.view().data, bytes, element_size(dtype));
  return element;
}

void Element::store(std::byte* bytes) const {
  if (element_size(dtype) > 8) {
    std::memcpy(bytes, Element(*this).view().data, element_size(dtype));
    return;
  }
  kernels::visit_width(element_size(dtype),
                       [&]<typename T>(T) { std::memcpy(bytes, &bits, sizeof(T)); });
}

Scalar Element::number() const {
  return Scalar::load(reinterpret_cast<const std::byte*>(&bits), dtype);
}

Scalar Scalar::complex(double real, double imaginary) {
  Scalar number(real);
  number.dtype_ = Dtype::kComplex128;
  number.imaginary_ = imaginary;
  return number;
}

Scalar Scalar::load(const std::byte* element, Dtype dtype) {
  if (tsh::is_complex(dtype)) {
    const Dtype part = real_dtype(dtype);
    return complex(load(element, part).real_, load(element + element_size(part), part).real_);
  }
  if (is_storage_only(dtype)) {
    const uint64_t bits = Element::load(element, dtype).bits;
    if (tsh::is_floating(dtype)) return from_float8(bits, dtype);
    Scalar number(static_cast<int64_t>(bits));
    if (bits > INT64_MAX) number.dtype_ = Dtype::kUInt64;
    return number;
  }
  return visit_dtype(dtype, [&]<typename T>(T value) -> Scalar {
    std::memcpy(&value, element, sizeof value);
    if (dtype == Dtype::kBool) return convert<int64_t>(value) != 0;
    if (tsh::is_floating(dtype)) return convert<double>(value);
    return convert<int64_t>(value);
  });
}

Dtype Scalar::natural_dtype() const {
  if (is_complex()) return complex_dtype(context.default_float_dtype);
  return is_floating() ? context.default_float_dtype : dtype_;
}

Element Scalar::wrapped(Dtype dtype) const {
  if (is_extended(dtype) || is_extended(dtype_)) return wrapped_extended(dtype);
  Element element = {0, dtype};
  visit_dtype(dtype, [&]<typename T>(T) {
    const T value = is_floating() ? convert<T>(real_) : convert<T>(integer_);
    std::memcpy(&element.bits, &value, sizeof value);
  });
  return element;
}

// For an extended number or dtype. Each case comes down to a conversion between basic ones.
[[gnu::noinline]] Element Scalar::wrapped_extended(Dtype dtype) const {
  if (tsh::is_complex(dtype)) {
    const Dtype part = real_dtype(dtype);
    Element element(real().wrapped(part).bits, dtype);
    Scalar(imaginary_).wrapped(part).store(element.view().data + element_size(part));
    return element;
  }
  if (is_complex()) return (dtype == Dtype::kBool ? Scalar(!equals(0)) : real()).wrapped(dtype);
  if (is_beyond_int64()) {
    return tsh::is_floating(dtype)
               ? Scalar(static_cast<double>(static_cast<uint64_t>(integer_))).wrapped(dtype)
               : Scalar(integer_).wrapped(dtype);
  }
  if (tsh::is_floating(dtype)) return {to_float8(static_cast<float>(to_double()), dtype), dtype};
  if (dtype == Dtype::kUInt64 && is_floating() && real_ >= 0x1p63 && real_ < 0x1p64)
    return {static_cast<uint64_t>(real_), dtype};
  Element wide = wrapped(dtype == Dtype::kUInt16 ? Dtype::kInt32 : Dtype::kInt64);
  return Element::load(wide.view().data, dtype);
}

bool Scalar::fits(Dtype dtype) const {
  if (is_complex() && dtype != Dtype::kBool) {
    return real().fits(dtype) &&
           (tsh::is_complex(dtype) ? Scalar(imaginary_).fits(dtype) : imaginary_ == 0);
  }
  if (is_beyond_int64()) return dtype == Dtype::kBool || highest_value(dtype) >= 0x1p64;
  if (dtype == Dtype::kBool || (dtype == Dtype::kInt64 && !is_floating())) return true;
  const double value = to_double();
  const double highest = highest_value(dtype);
  if (is_inexact(dtype)) return !std::isfinite(value) || std::abs(value) <= highest;
  // PyTorch lets a negative integer wrap into an unsigned dtype.
  if (lowest_value(dtype) == 0 && !is_floating()) return std::abs(value) <= highest;
  return value >= lowest_value(dtype) && value < highest + 1;
}

Element Scalar::checked(Dtype dtype) const {
  if (dtype == Dtype::kFloat32 && is_floating() && std::abs(real_) <= FLT_MAX)
    return {std::bit_cast<uint32_t>(static_cast<float>(real_)), dtype};
  if (!fits(dtype)) refuse_misfit(dtype);
  return wrapped(dtype);
}

void Scalar::refuse_misfit(Dtype dtype) const {
  if (imaginary_ != 0 && !tsh::is_complex(dtype)) {
    throw RuntimeError("{} does not fit in {}, which is not complex\nhelp: take its .real", text(),
                       name_of(dtype));
  }
  throw RuntimeError(
      "{} does not fit in {}, which holds {:.10g} to {:.10g}\nhelp: use a wider dtype", text(),
      name_of(dtype), lowest_value(dtype), highest_value(dtype));
}

std::string Scalar::text() const {
  if (is_bool()) return integer_ != 0 ? "True" : "False";
  if (is_complex()) return fmt::format("({}{:+}j)", real_, imaginary_);
  if (is_beyond_int64()) return std::to_string(static_cast<uint64_t>(integer_));
  return is_floating() ? fmt::format("{}", real_) : fmt::format("{}", integer_);
}

}  // namespace tsh
