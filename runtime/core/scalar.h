#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include "kernels/common/dtype.h"
#include "kernels/common/strided_view.h"

namespace tsh {

class Scalar;

// The bytes of one element, in the low end of a word.
struct Element {
  uint64_t bits;
  Dtype dtype;

  Scalar number() const;
  // Valid while this lives.
  kernels::StridedView view() { return {reinterpret_cast<std::byte*>(&bits), dtype, {}, {}, true}; }
};

// A Python number: a bool, an int64 or a double.
class Scalar {
 public:
  Scalar() : Scalar(0) {}
  template <std::integral T>
  Scalar(T value) : dtype_(std::same_as<T, bool> ? Dtype::kBool : Dtype::kInt64), integer_(value) {}
  Scalar(double value) : dtype_(Dtype::kFloat64), real_(value) {}

  static Scalar load(const std::byte* element, Dtype dtype);

  bool is_bool() const { return dtype_ == Dtype::kBool; }
  bool is_floating() const { return dtype_ == Dtype::kFloat64; }
  // The dtype of torch.tensor(number).
  Dtype natural_dtype() const;

  double to_double() const { return is_floating() ? real_ : static_cast<double>(integer_); }
  int64_t to_int() const {
    return is_floating() ? static_cast<int64_t>(checked(Dtype::kInt64).bits) : integer_;
  }
  bool equals(double value) const { return to_double() == value; }

  // Converts as Tensor.to does: integers wrap, and floats overflow to infinity.
  Element wrapped(Dtype dtype) const;
  // Refuses a number that `dtype` cannot hold.
  Element checked(Dtype dtype) const;

  std::string text() const;

 private:
  bool fits(Dtype dtype) const;

  Dtype dtype_;
  union {
    int64_t integer_;  // NOLINT(readability-identifier-naming): private, as the union is.
    double real_;      // NOLINT(readability-identifier-naming)
  };
};

}  // namespace tsh
