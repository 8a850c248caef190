#include "runtime/io/big_integer.h"

#include <algorithm>
#include <ranges>

#include "runtime/base/error.h"
#include "runtime/io/output.h"

namespace tsh::io {

BigInteger::BigInteger(std::string bytes) : bytes_(std::move(bytes)) {
  if (bytes_.empty()) bytes_ = '\0';
  const auto sign_of = [](char byte) { return (byte & 0x80) != 0 ? '\xff' : '\0'; };
  while (bytes_.size() > 1 && bytes_.back() == sign_of(bytes_[bytes_.size() - 2]))
    bytes_.pop_back();
}

BigInteger BigInteger::of(int64_t number) {
  std::string bytes;
  append_number(bytes, number, sizeof number);
  return BigInteger(std::move(bytes));
}

BigInteger BigInteger::from_decimal(std::string_view text) {
  if (text.starts_with('-')) return -from_decimal(text.substr(1));
  std::string bytes(text.size() / 2 + 1, '\0');
  for (const char digit : text) {
    unsigned carry = digit - '0';
    for (char& byte : bytes) {
      carry += 10 * static_cast<uint8_t>(byte);
      byte = static_cast<char>(carry);
      carry >>= 8;
    }
  }
  return BigInteger(std::move(bytes));
}

BigInteger BigInteger::operator-() const {
  std::string bytes = bytes_ + (is_negative() ? '\xff' : '\0');
  unsigned carry = 1;
  for (char& byte : bytes) {
    carry += static_cast<uint8_t>(~byte);
    byte = static_cast<char>(carry);
    carry >>= 8;
  }
  return BigInteger(std::move(bytes));
}

std::string BigInteger::decimal() const {
  if (is_negative()) return '-' + (-*this).decimal();
  // A byte is worth 2.41 digits.
  if (bytes_.size() > kMaxDigits * 100 / 241 + 1)
    throw ValueError("an int of {} bytes is over the limit of {} digits", bytes_.size(),
                     kMaxDigits);
  std::string digits;
  for (const char byte : bytes_ | std::views::reverse) {
    unsigned carry = static_cast<uint8_t>(byte);
    for (char& digit : digits) {
      carry += 256 * (digit - '0');
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits += static_cast<char>('0' + carry % 10);
  }
  std::ranges::reverse(digits);
  return digits.empty() ? "0" : digits;
}

std::strong_ordering BigInteger::operator<=>(const BigInteger& other) const {
  if (is_negative() != other.is_negative()) return other.is_negative() <=> is_negative();
  if (bytes_.size() != other.bytes_.size()) {
    return is_negative() ? other.bytes_.size() <=> bytes_.size()
                         : bytes_.size() <=> other.bytes_.size();
  }
  return std::lexicographical_compare_three_way(bytes_.rbegin(), bytes_.rend(),
                                                other.bytes_.rbegin(), other.bytes_.rend(),
                                                [](uint8_t a, uint8_t b) { return a <=> b; });
}

}  // namespace tsh::io
