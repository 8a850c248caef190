// An int of over 64 bits, as a pickle holds it.

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace tsh::io {

class BigInteger {
 public:
  static constexpr size_t kMaxDigits = 4300;  // Python's limit too, as conversion is quadratic.

  explicit BigInteger(std::string bytes);  // Little-endian two's complement.
  static BigInteger of(int64_t number);
  // An optional minus sign and at most kMaxDigits digits, which the caller has checked.
  static BigInteger from_decimal(std::string_view text);

  const std::string& bytes() const { return bytes_; }  // As few as will do, and at least one.
  bool is_negative() const { return (bytes_.back() & 0x80) != 0; }
  BigInteger operator-() const;
  std::string decimal() const;  // Raises past kMaxDigits.

  bool operator==(const BigInteger&) const = default;
  std::strong_ordering operator<=>(const BigInteger& other) const;

 private:
  std::string bytes_;
};

}  // namespace tsh::io
