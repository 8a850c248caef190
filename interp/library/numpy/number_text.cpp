#include "interp/library/numpy/number_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <vector>

#include "interp/values/number.h"

namespace tsh::interp::numpy {
namespace {

constexpr int kPrecision = 8;

// The fewest digits after the first that read back as the same number of its dtype.
int shortest_decimals(double number, Dtype dtype) {
  int decimals = 0;
  while (!Scalar(parse_float(fmt::format("{:.{}e}", number, decimals)))
              .wrapped(dtype)
              .number()
              .equals(number))
    ++decimals;
  return decimals;
}

// A finite number in three pieces, as in "-1" "25" "e+10".
struct Digits {
  explicit Digits(std::string_view text) {
    const size_t end = std::min(text.find('e'), text.size());
    const size_t point = std::min(text.find('.'), end);
    whole = text.substr(0, point);
    if (point < end) fraction = text.substr(point + 1, end - point - 1);
    exponent = text.substr(end);
  }

  Digits trimmed() && {
    fraction.erase(fraction.find_last_not_of('0') + 1);
    return std::move(*this);
  }

  std::string whole;
  std::string fraction;
  std::string exponent;
};

Digits scientific(double number, Dtype dtype, int most) {
  return Digits(fmt::format("{:.{}e}", number, std::min(shortest_decimals(number, dtype), most)))
      .trimmed();
}

Digits positional(double number, Dtype dtype, int most) {
  const int decimals = shortest_decimals(number, dtype);
  const std::string shortest = fmt::format("{:.{}e}", number, decimals);
  const int needed = std::max(decimals - std::stoi(Digits(shortest).exponent.substr(1)), 0);
  return Digits(needed > most ? fmt::format("{:.{}f}", number, most)
                              : fmt::format("{:.{}f}", parse_float(shortest), needed))
      .trimmed();
}

// The least magnitude that is printed with an exponent. `for_float64` is also the most.
double scientific_from(Dtype dtype, double for_float64) {
  return dtype == Dtype::kFloat16 ? 1e3 : dtype == Dtype::kFloat32 ? 1e6 : for_float64;
}

// Without a point if there is no fraction.
std::string float_text(double number, Dtype dtype) {
  if (!std::isfinite(number)) return float_repr(number);
  const double size = std::fabs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < scientific_from(dtype, 1e16));
  const Digits digits = (is_plain ? positional : scientific)(number, dtype, INT_MAX);
  return digits.whole + (digits.fraction.empty() ? "" : ".") + digits.fraction + digits.exponent;
}

class FloatFormat {
 public:
  FloatFormat(std::span<const double> values, Dtype dtype, bool shows_plus)
      : dtype_(dtype), shows_plus_(shows_plus) {
    double least = INFINITY;
    double greatest = 0;
    for (const double value : values) {
      if (!std::isfinite(value) || value == 0) continue;
      least = std::min(least, std::fabs(value));
      greatest = std::max(greatest, std::fabs(value));
    }
    const auto rounded = [&](double number) {
      return Scalar(number).wrapped(dtype).number().to_double();
    };
    is_scientific_ = greatest >= scientific_from(dtype, 1e8) || least < rounded(1e-4) ||
                     rounded(greatest / least) > 1000;
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      const Digits digits = (is_scientific_ ? scientific : positional)(value, dtype, kPrecision);
      left_ = std::max(left_, std::ssize(with_sign(digits.whole)));
      right_ = std::max(right_, std::ssize(digits.fraction));
      exponent_ = std::max(exponent_, std::ssize(digits.exponent));
    }
    for (const double value : values) {
      if (!std::isfinite(value))
        left_ = std::max(left_, std::ssize(with_sign(float_repr(value))) - (width() - left_));
    }
  }

  std::string operator()(double value) const {
    if (!std::isfinite(value)) return fmt::format("{:>{}}", with_sign(float_repr(value)), width());
    Digits digits = is_scientific_ ? Digits(fmt::format("{:.{}e}", value, right_))
                                   : positional(value, dtype_, kPrecision);
    if (is_scientific_) digits.exponent.insert(2, exponent_ - digits.exponent.size(), '0');
    return fmt::format("{:>{}}.{:<{}}{}", with_sign(digits.whole), left_, digits.fraction, right_,
                       digits.exponent);
  }

 private:
  int64_t width() const { return left_ + 1 + right_ + exponent_; }
  std::string with_sign(const std::string& text) const {
    return shows_plus_ && !text.starts_with('-') ? '+' + text : text;
  }

  Dtype dtype_;
  bool shows_plus_;
  bool is_scientific_ = false;
  int64_t left_ = 0;  // These three count characters.
  int64_t right_ = 0;
  int64_t exponent_ = 0;
};

}  // namespace

std::string scalar_text(Element element) {
  const Scalar number = element.number();
  if (!is_inexact(element.dtype)) return number.text();
  const Dtype dtype = real_dtype(element.dtype);
  const std::string real = float_text(number.real().to_double(), dtype);
  if (!number.is_complex())
    return real.find_first_of(".en") == std::string::npos ? real + ".0" : real;
  std::string imaginary = float_text(number.imaginary(), dtype) + 'j';
  if (real == "0") return imaginary;
  return fmt::format("({}{}{})", real, imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::function<std::string(Scalar)> element_format(std::span<const Scalar> values, Dtype dtype) {
  if (!is_inexact(dtype)) {
    size_t width = dtype == Dtype::kBool ? std::string_view("False").size() : 0;
    for (const Scalar value : values) width = std::max(width, value.text().size());
    return [width](Scalar value) { return fmt::format("{:>{}}", value.text(), width); };
  }
  std::vector<double> reals;
  std::vector<double> imaginaries;
  for (const Scalar value : values) {
    reals.push_back(value.real().to_double());
    if (value.is_complex()) imaginaries.push_back(value.imaginary());
  }
  return [real = FloatFormat(reals, real_dtype(dtype), false),
          imaginary = FloatFormat(imaginaries, real_dtype(dtype), true)](Scalar value) {
    std::string text = real(value.real().to_double());
    if (!value.is_complex()) return text;
    text += imaginary(value.imaginary());
    return text.insert(text.find_last_not_of(' ') + 1, 1, 'j');
  };
}

}  // namespace tsh::interp::numpy
