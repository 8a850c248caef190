#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include "kernels/common/dtype.h"
#include "kernels/common/strided_view.h"

namespace tsh {

class Scalar;

// The bytes of one element, from the low end of two words.
struct Element {
  Element() = default;
  Element(uint64_t low, Dtype type) : bits(low), dtype(type) {}
  static Element load(const std::byte* bytes, Dtype dtype);

  void store(std::byte* bytes) const;
  Scalar number() const;
  // Of a complex element. Its real part is the low end of `bits`.
  uint64_t imaginary_bits() const { return dtype == Dtype::kComplex64 ? bits >> 32 : high_bits; }
  // Valid while this lives.
  kernels::StridedView view() { return {reinterpret_cast<std::byte*>(&bits), dtype, {}, {}, true}; }

  uint64_t bits = 0;
  uint64_t high_bits = 0;  // Only a complex128 reaches into these.
  Dtype dtype = Dtype::kBool;
};

// A Python number: a bool, an integer, a double or a pair of them. An integer is an int64, unless
// it was read from a uint64 and is too large for that.
class Scalar {
 public:
  Scalar() : Scalar(0) {}
  template <std::integral T>
  Scalar(T value) : dtype_(std::same_as<T, bool> ? Dtype::kBool : Dtype::kInt64), integer_(value) {}
  Scalar(double value) : dtype_(Dtype::kFloat64), real_(value) {}

  static Scalar complex(double real, double imaginary);
  static Scalar load(const std::byte* element, Dtype dtype);

  bool is_bool() const { return dtype_ == Dtype::kBool; }
  bool is_floating() const { return dtype_ == Dtype::kFloat64; }
  bool is_complex() const { return dtype_ == Dtype::kComplex128; }
  bool is_beyond_int64() const { return dtype_ == Dtype::kUInt64; }
  // The dtype of torch.tensor(number).
  Dtype natural_dtype() const;

  Scalar real() const { return is_complex() ? Scalar(real_) : *this; }
  double imaginary() const { return imaginary_; }
  Scalar conjugate() const { return is_complex() ? complex(real_, -imaginary_) : *this; }

  // These refuse a number that has an imaginary part.
  double to_double() const {
    if (is_extended(dtype_)) return checked(Dtype::kFloat64).number().real_;
    return is_floating() ? real_ : static_cast<double>(integer_);
  }
  int64_t to_int() const {
    return dtype_ > Dtype::kInt64 ? static_cast<int64_t>(checked(Dtype::kInt64).bits) : integer_;
  }
  bool equals(double value) const { return imaginary_ == 0 && to_double() == value; }

  // Converts as Tensor.to does: integers wrap, and floats overflow to infinity.
  Element wrapped(Dtype dtype) const;
  // Refuses a number that `dtype` cannot hold.
  Element checked(Dtype dtype) const;

  std::string text() const;

 private:
  Element wrapped_extended(Dtype dtype) const;
  bool fits(Dtype dtype) const;
  [[noreturn]] void refuse_misfit(Dtype dtype) const;

  Dtype dtype_;
  union {
    int64_t integer_;  // NOLINT(readability-identifier-naming): private, as the union is.
    double real_;      // NOLINT(readability-identifier-naming)
  };
  double imaginary_ = 0;
};

}  // namespace tsh
