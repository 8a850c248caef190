#include "tests/ptx/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <type_traits>

#include "kernels/common/element.h"

namespace tsh::ptx {
namespace {

using Wide = __uint128_t;

// The hardware gives one NaN for every operation on floats of up to 32 bits.
constexpr uint32_t kCanonicalNan = 0x7FFFFFFF;

template <typename Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

[[noreturn]] void refuse() { throw Fault("an instruction that the stand-in lacks"); }

class Rounding {
 public:
  explicit Rounding(int mode) : is_changed_(mode != FE_TONEAREST) {
    if (is_changed_) std::fesetround(mode);
  }
  Rounding(const Rounding&) = delete;
  Rounding& operator=(const Rounding&) = delete;
  ~Rounding() {
    if (is_changed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool is_changed_;
};

template <typename Real>
Real flushed(const Instruction& instruction, Real value) {
  const bool flushes = instruction.has(kFlushes) && std::fpclassify(value) == FP_SUBNORMAL;
  return flushes ? std::copysign(Real{0}, value) : value;
}

template <typename Real>
Real real_in(const Instruction& instruction, uint64_t bits) {
  return flushed(instruction, std::bit_cast<Real>(static_cast<BitsOf<Real>>(bits)));
}

// Every float and integer of PTX is a long double exactly.
long double number_in(const Instruction& instruction, Type type, uint64_t bits) {
  const auto half = static_cast<uint16_t>(bits);
  if (type.kind == Type::kSigned) return static_cast<int64_t>(type.fit(bits));
  if (type.kind == Type::kUnsigned) return type.fit(bits);
  if (type.kind == Type::kBFloat) return kernels::widen(kernels::BFloat16{half});
  if (type.bits == 16) return kernels::widen(kernels::Float16{half});
  return type.bits == 32 ? real_in<float>(instruction, bits) : real_in<double>(instruction, bits);
}

template <typename Real>
Real apply(Op op, Real a, Real b, Real c) {
  // clang-format off
  switch (op) {
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kMultiplyAdd: return std::fma(a, b, c);
    case Op::kDivide: return a / b;
    case Op::kNegate: return -a;
    case Op::kAbs: return std::fabs(a);
    case Op::kMin: return std::fmin(a, b);
    case Op::kMax: return std::fmax(a, b);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kRsqrt: return static_cast<Real>(1 / std::sqrt(double{a}));
    case Op::kReciprocal: return 1 / a;
    case Op::kExp2: return static_cast<Real>(std::exp2(double{a}));
    case Op::kLog2: return static_cast<Real>(std::log2(double{a}));
    case Op::kCopySign: return std::copysign(b, a);
    default: refuse();
  }
  // clang-format on
}

template <typename Real>
Real apply_rounded(const Instruction& instruction, const Inputs& inputs) {
  const Rounding rounding(instruction.rounding);
  // Volatile, so that the compiler keeps the arithmetic between the changes of mode.
  const volatile Real a = real_in<Real>(instruction, inputs[0]);
  const volatile Real result = apply<Real>(instruction.op, a, real_in<Real>(instruction, inputs[1]),
                                           real_in<Real>(instruction, inputs[2]));
  return flushed<Real>(instruction, result);
}

// Each nibble of the selector picks one of eight bytes, or with its top bit that byte's sign.
uint64_t permute(uint64_t bytes, uint64_t selector) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<int8_t>(bytes >> 8 * (selector & 7));
    result |= uint64_t{static_cast<uint8_t>((selector & 8) != 0 ? byte >> 7 : byte)} << 8 * i;
  }
  return result;
}

uint64_t low_ones(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

uint64_t shift_right(Type type, uint64_t value, uint64_t count) {
  if (type.kind == Type::kSigned)
    return static_cast<int64_t>(value) >> std::min<uint64_t>(count, 63);
  return count >= 64 ? 0 : value >> count;
}

uint64_t shift_left(uint64_t value, uint64_t count) { return count >= 64 ? 0 : value << count; }

uint64_t divide(const Instruction& instruction, uint64_t a, uint64_t b) {
  if (b == 0) return ~uint64_t{0};
  const auto exactly = [&](uint64_t value) -> __int128_t {
    return instruction.type.kind == Type::kSigned ? __int128_t{static_cast<int64_t>(value)} : value;
  };
  return instruction.op == Op::kDivide ? exactly(a) / exactly(b) : exactly(a) % exactly(b);
}

uint64_t add(const Instruction& instruction, uint64_t a, uint64_t b, bool& carry) {
  const Type plain = {Type::kUnsigned, instruction.type.bits};
  const Wide change = Wide{plain.fit(b)} + (instruction.has(kCarryIn) && carry ? 1 : 0);
  const Wide sum = instruction.op == Op::kSubtract ? plain.fit(a) - change : plain.fit(a) + change;
  if (instruction.has(kCarryOut)) carry = (sum >> plain.bits) != 0;
  return static_cast<uint64_t>(sum);
}

}  // namespace

uint64_t compute_integer(const Instruction& instruction, const Inputs& inputs, bool& carry) {
  const Type type = instruction.type;
  const bool is_signed = type.kind == Type::kSigned;
  const uint64_t a = type.fit(inputs[0]);
  const uint64_t b = type.fit(inputs[1]);
  const auto count = static_cast<uint32_t>(inputs[1]);
  const auto is_less = [&](uint64_t x, uint64_t y) {
    return is_signed ? static_cast<int64_t>(x) < static_cast<int64_t>(y) : x < y;
  };
  // clang-format off
  switch (instruction.op) {
    case Op::kAdd:
    case Op::kSubtract: return add(instruction, a, b, carry);
    case Op::kMultiply:
    case Op::kMultiplyAdd: {
      if (instruction.has(kWide)) return a * b + inputs[2];
      const Wide product = is_signed ? Wide(__int128_t{static_cast<int64_t>(a)} * static_cast<int64_t>(b))
                                     : Wide{a} * b;
      return add(instruction, product >> (instruction.has(kHigh) ? type.bits : 0), inputs[2], carry);
    }
    case Op::kDivide:
    case Op::kRemainder: return divide(instruction, a, b);
    case Op::kNegate: return -a;
    case Op::kAbs: return is_less(a, 0) ? -a : a;
    case Op::kMin: return std::min(a, b, is_less);
    case Op::kMax: return std::max(a, b, is_less);
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kNot: return type.fit(~a);
    case Op::kShiftLeft: return shift_left(a, count);
    case Op::kShiftRight: return shift_right(type, a, count);
    case Op::kFunnelShift: {
      const uint32_t by = instruction.has(kClamps) ? std::min<uint32_t>(inputs[2], 32) : inputs[2] % 32;
      return (b << 32 | a) >> (instruction.has(kLeft) ? 32 - by : by);
    }
    case Op::kPermute: return permute(b << 32 | a, inputs[2]);
    case Op::kExtract: {
      const auto length = static_cast<uint8_t>(std::min<uint64_t>(inputs[2] % 256, 64));
      return length == 0 ? 0 : Type{type.kind, length}.fit(shift_right(type, a, count % 256));
    }
    case Op::kInsert: {
      const uint64_t field = shift_left(low_ones(inputs[3] % 256), inputs[2] % 256);
      return (b & ~field) | (shift_left(a, inputs[2] % 256) & field);
    }
    case Op::kLeadingZeros: return type.bits - std::bit_width(a);
    case Op::kPopulation: return std::popcount(a);
    case Op::kReverse: {
      uint64_t reversed = 0;
      for (int i = 0; i < type.bits; ++i) reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    }
    default: refuse();
  }
  // clang-format on
}

uint64_t compute_float(const Instruction& instruction, const Inputs& inputs, int skew) {
  if (instruction.type.bits == 64) {
    // The approximations read and write only the upper half.
    const uint64_t kept = instruction.has(kApproximate) ? ~uint64_t{UINT32_MAX} : ~uint64_t{0};
    const Inputs read = {inputs[0] & kept, inputs[1], inputs[2]};
    return std::bit_cast<uint64_t>(apply_rounded<double>(instruction, read)) & kept;
  }
  if (instruction.type.bits != 32) refuse();
  const auto result = apply_rounded<float>(instruction, inputs);
  if (std::isnan(result) && instruction.op != Op::kCopySign) return kCanonicalNan;
  const auto bits = std::bit_cast<uint32_t>(result);
  // A power of two is exact on the hardware too.
  const bool is_inexact = instruction.has(kApproximate) && std::isnormal(result) && bits << 9 != 0;
  return is_inexact ? bits + skew : bits;
}

uint64_t convert(const Instruction& instruction, uint64_t input) {
  const Type to = instruction.type;
  const Type from = instruction.source;
  if (!to.is_float() && !from.is_float() && !instruction.has(kSaturates))
    return to.fit(from.fit(input));

  const Rounding rounding(instruction.rounding);
  volatile long double value = number_in(instruction, from, input);
  if (instruction.has(kToIntegral)) value = std::nearbyint(value);
  const long double number = value;
  if (!to.is_float()) {
    if (std::isnan(number))
      return to.bits == 64 || from.bits == 64 ? to.fit(uint64_t{1} << (to.bits - 1)) : 0;
    const long double end = std::ldexp(1.0L, to.bits - (to.kind == Type::kSigned ? 1 : 0));
    const long double held = std::clamp(number, to.kind == Type::kSigned ? -end : 0, end - 1);
    return held < 0 ? static_cast<uint64_t>(static_cast<int64_t>(held))
                    : static_cast<uint64_t>(held);
  }
  if (instruction.has(kSaturates)) value = number > 0 ? std::min(number, 1.0L) : 0;
  const volatile auto wide = static_cast<double>(value);
  const volatile auto narrow = static_cast<float>(value);
  if (to.bits == 64) return std::bit_cast<uint64_t>(double{wide});
  if (to.bits == 32) return std::bit_cast<uint32_t>(float{narrow});
  if (from.bits != 32 || !from.is_float() || instruction.rounding != FE_TONEAREST) refuse();
  if (std::isnan(number)) return kCanonicalNan >> 16;
  return to.kind == Type::kBFloat ? kernels::to_bfloat16(narrow).bits
                                  : kernels::to_float16(narrow).bits;
}

bool compare(const Instruction& instruction, uint64_t left, uint64_t right) {
  const auto holds = [&](auto a, auto b) {
    return (instruction.outcomes & (a < b    ? kLess
                                    : a > b  ? kGreater
                                    : a == b ? kEqual
                                             : kUnordered)) != 0;
  };
  const Type type = instruction.type;
  if (type.kind == Type::kUnsigned) return holds(type.fit(left), type.fit(right));
  if (type.kind == Type::kSigned)
    return holds(static_cast<int64_t>(type.fit(left)), static_cast<int64_t>(type.fit(right)));
  return holds(number_in(instruction, type, left), number_in(instruction, type, right));
}

bool test(const Instruction& instruction, uint64_t input) {
  const long double number = number_in(instruction, instruction.type, input);
  if (instruction.has(kFinite)) return std::isfinite(number);
  return instruction.has(kInfinite) ? std::isinf(number) : std::isnan(number);
}

}  // namespace tsh::ptx
