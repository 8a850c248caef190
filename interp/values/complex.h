#pragma once

// Python's complex numbers.

#include <complex>

#include "interp/values/type.h"

namespace tsh::interp {

struct Complex final : Object {
  explicit Complex(std::complex<double> number) : value(number) {}
  const Type& type() const override;

  const std::complex<double> value;
};

const Type& complex_type();
inline Value make_complex(std::complex<double> number) { return make_ref<Complex>(number); }

// Python's base ** exponent.
Value complex_power(std::complex<double> base, std::complex<double> exponent);

}  // namespace tsh::interp
