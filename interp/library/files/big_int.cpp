#include "interp/library/files/big_int.h"

#include <fmt/core.h>

#include <cmath>
#include <ranges>

#include "interp/values/number.h"
#include "interp/values/protocol.h"

namespace tsh::interp {
namespace {

std::optional<std::partial_ordering> order_beside(const io::BigInteger& big, const Value& other) {
  using io::BigInteger;
  if (const auto* both = other.try_as<BigInt>()) return big <=> both->value;
  const Value number = type_of(other).number(other);
  if (other.is(Kind::kTensor) || (!number.present() && !other.is_number())) return std::nullopt;
  const Value& plain = number.present() ? number : other;
  if (!plain.is(Kind::kFloat)) return big <=> BigInteger::of(plain.as_int());
  const double real = plain.as_float();
  if (!std::isfinite(real)) return 0.0 <=> real;
  // A float with a fraction is far smaller than `big`, so rounding it does no harm.
  return big <=> BigInteger::from_decimal(fmt::format("{:.0f}", real));
}

struct BigIntType final : Type {
  BigIntType() : Type("int") {}

  const Type& class_of(const Value& /*self*/) const override { return int_type(); }
  std::string repr(const Value& self) const override { return self.as<BigInt>().value.decimal(); }
  std::string format(const Value& self, std::string_view spec) const override {
    if (!spec.empty() && spec != "d") refuse(self);
    return repr(self);
  }

  // As hash_int has it: the magnitude modulo a prime, with the sign.
  uint64_t hash(const Value& self) const override {
    constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
    const io::BigInteger& big = self.as<BigInt>().value;
    const io::BigInteger positive = big.is_negative() ? -big : big;
    __uint128_t residue = 0;
    for (const char byte : positive.bytes() | std::views::reverse)
      residue = (residue << 8 | static_cast<uint8_t>(byte)) % kPrime;
    return hash_int(with_sign(big.is_negative(), static_cast<uint64_t>(residue)));
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    const bool is_left = left.try_as<BigInt>() != nullptr;
    const auto order =
        order_beside((is_left ? left : right).as<BigInt>().value, is_left ? right : left);
    if (!order) return {};
    return Value::boolean(satisfies(op, is_left ? *order : 0 <=> *order));
  }

  std::optional<int64_t> index(const Value& self) const override { refuse(self); }
  Value number(const Value& self) const override { refuse(self); }
  Value unary(UnaryOp /*op*/, const Value& self) const override { refuse(self); }
  Value absolute(const Value& self) const override { refuse(self); }
  Value binary(BinaryOp /*op*/, const Value& left, const Value& right) const override {
    refuse(left.try_as<BigInt>() != nullptr ? left : right);
  }
  Value shallow_copy(const Value& self) const override { return self; }
  Value deep_copy(const Value& self, const Value& /*memo*/) const override { return self; }
  std::string why_left_out(const Value& /*self*/, Symbol name) const override {
    return int_type().find_method(name) != nullptr ? "tensorsh has it only for ints of 64 bits"
                                                   : "";
  }

  [[noreturn]] void refuse(const Value& self) const { refuse_wide_int(repr(self)); }
};

}  // namespace

const Type& BigInt::type() const { return the_type<BigIntType>(); }

}  // namespace tsh::interp
