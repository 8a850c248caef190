#include "runtime/ops/pointwise_rules.h"

#include <array>
#include <numbers>
#include <tuple>
#include <vector>

#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/elementary.h"

namespace tsh {
namespace {

namespace k = kernels;

// What a formula may use, of which only the parts that it declares are saved.
struct Terms {
  const Tensor& g;  // The gradient of the result.
  Operand a = 0;
  Operand b = 0;
  Operand c = 0;
  Operand r = 0;  // The result.
};

using Uses = unsigned;
constexpr Uses kA = 1;
constexpr Uses kB = 2;
constexpr Uses kC = 4;
constexpr Uses kR = 8;

// The gradient of one operand. Without a formula it is zero.
struct Partial {
  Uses uses = 0;
  Tensor (*formula)(const Terms&) = nullptr;
};

struct Rule {
  std::string_view name;
  std::string_view backward;  // Empty if PyTorch has no derivative.
  std::array<Partial, 3> partials;
  // PyTorch's nodes for when the second or the first operand is a number, if it has others then.
  std::optional<std::string_view> for_number_second;
  std::optional<std::string_view> for_number_first;
  Uses listed = 0;             // The operands that next_functions shows, even if they are numbers.
  bool checks_result = false;  // PyTorch saves it unread, unless the second operand is a number.
  Gradient gradient = Gradient::kDerived;
};

template <typename F>
Tensor of(const Operand& operand) {
  return pointwise(kFunctor<F>, {&operand, 1}, {});
}

constexpr Partial kSame = {0, [](const Terms& t) { return t.g; }};
constexpr Partial kNegated = {0, [](const Terms& t) { return -t.g; }};

// The gradient of one operand of maximum or minimum. Two tensors share it on a tie, but a bound
// that is a number leaves none to an element that lies on it.
Tensor if_greater(const Operand& greater, const Operand& lesser, const Terms& t) {
  if (!t.b.is_tensor()) return where(lt(lesser, greater), t.g, 0);
  return where(lt(greater, lesser), 0, where(eq(t.a, t.b), t.g / 2, t.g));
}

Tensor clamp_by_input(const Terms& t) {
  if (!t.b.is_tensor()) return where(both(lt(t.b, t.a), lt(t.a, t.c)), t.g, 0);
  const Tensor on_one_bound = both(either(eq(t.a, t.b), eq(t.a, t.c)), lt(t.b, t.c));
  return where(either(lt(t.a, t.b), lt(t.c, t.a)), 0, where(on_one_bound, t.g / 2, t.g));
}

// The gradient of `bound`, which holds where the input is `beyond` it, and shares on a tie.
Tensor share_of(const Operand& bound, const Tensor& beyond, const Terms& t) {
  return where(beyond, t.g, where(both(eq(t.a, bound), lt(t.b, t.c)), t.g / 2, 0));
}

Tensor erf_slope(const Operand& x) { return 2 * std::numbers::inv_sqrtpi * of<k::Exp>(-(x * x)); }

// For atan2, whose gradient at the origin is 0.
Tensor inverse_squared_radius(const Terms& t) {
  const Tensor squared = t.a * t.a + t.b * t.b;
  return where(eq(squared, 0), 0, of<k::Reciprocal>(squared));
}

Tensor power_by_base(const Terms& t) {
  if (!t.b.is_tensor()) {
    const double exponent = t.b.number().to_double();
    return exponent == 0 ? zeros(contiguous_layout(t.g.sizes()), TensorOptions().like(t.g))
                         : t.g * (exponent * pow(t.a, exponent - 1));
  }
  return where(eq(t.b, 0), 0, t.g * (t.b * pow(t.a, t.b * 1.0 - 1)));
}

Tensor power_by_exponent(const Terms& t) {
  const Tensor logarithm = of<k::Log>(
      t.a.is_tensor() ? t.a : Operand(full({}, t.a.number(), {Dtype::kFloat64, Device::kCpu})));
  return t.g * where(both(eq(t.a, 0), le(0, t.b)), 0, t.r * logarithm);
}

constexpr Rule comparison(std::string_view name, std::string_view by_tensor,
                          std::string_view by_number) {
  return {name, by_tensor, {}, by_number, {}, 0, false, Gradient::kOnlyInPlace};
}

constexpr Rule test(std::string_view name) { return {.name = name, .gradient = Gradient::kNone}; }

template <typename F>
struct For {
  Rule rule;
};

// One for each functor, or the tables below do not compile.
using T = const Terms&;
// clang-format off
constexpr std::tuple kRules = {
  For<k::Negate>{{"neg", "NegBackward0", {kNegated}}},
  For<k::Abs>{{"abs", "AbsBackward0", {{{kA, [](T t) { return t.g * of<k::Sign>(t.a); }}}}}},
  For<k::Relu>{{"relu", "ReluBackward0", {{{kR, [](T t) { return where(le(t.r, 0), 0, t.g); }}}}}},
  For<k::Sqrt>{{"sqrt", "SqrtBackward0", {{{kR, [](T t) { return t.g / (2 * t.r); }}}}}},
  For<k::Rsqrt>{{"rsqrt", "RsqrtBackward0", {{{kR, [](T t) { return -0.5 * t.g * pow(t.r, 3); }}}}}},
  For<k::Reciprocal>{{"reciprocal", "ReciprocalBackward0",
      {{{kR, [](T t) { return -t.g * (t.r * t.r); }}}}}},
  For<k::Exp>{{"exp", "ExpBackward0", {{{kR, [](T t) { return t.g * t.r; }}}}}},
  For<k::Log>{{"log", "LogBackward0", {{{kA, [](T t) { return t.g / t.a; }}}}}},
  For<k::Expm1>{{"expm1", "Expm1Backward0", {{{kR, [](T t) { return t.g * (t.r + 1); }}}}}},
  For<k::Log1p>{{"log1p", "Log1PBackward0", {{{kA, [](T t) { return t.g / (t.a + 1); }}}}}},
  For<k::Erf>{{"erf", "ErfBackward0", {{{kA, [](T t) { return erf_slope(t.a) * t.g; }}}}}},
  For<k::Erfinv>{{"erfinv", "ErfinvBackward0",
      {{{kA, [](T t) { return t.g / erf_slope(of<k::Erfinv>(t.a)); }}}}}},
  For<k::Sin>{{"sin", "SinBackward0", {{{kA, [](T t) { return t.g * of<k::Cos>(t.a); }}}}}},
  For<k::Cos>{{"cos", "CosBackward0", {{{kA, [](T t) { return t.g * -of<k::Sin>(t.a); }}}}}},
  For<k::Tan>{{"tan", "TanBackward0", {{{kR, [](T t) { return t.g * (t.r * t.r + 1); }}}}}},
  For<k::Tanh>{{"tanh", "TanhBackward0", {{{kR, [](T t) { return t.g * (1 - t.r * t.r); }}}}}},
  For<k::Sigmoid>{{"sigmoid", "SigmoidBackward0", {{{kR, [](T t) { return t.g * (1 - t.r) * t.r; }}}}}},
  For<k::Acos>{{"acos", "AcosBackward0", {{{kA, [](T t) { return -t.g * of<k::Rsqrt>(1 - t.a * t.a); }}}}}},
  For<k::Asin>{{"asin", "AsinBackward0", {{{kA, [](T t) { return t.g * of<k::Rsqrt>(1 - t.a * t.a); }}}}}},
  For<k::Sinh>{{"sinh", "SinhBackward0", {{{kA, [](T t) { return t.g * of<k::Cosh>(t.a); }}}}}},
  For<k::Cosh>{{"cosh", "CoshBackward0", {{{kA, [](T t) { return t.g * of<k::Sinh>(t.a); }}}}}},
  For<k::Asinh>{{"asinh", "AsinhBackward0", {{{kA, [](T t) { return t.g * of<k::Rsqrt>(t.a * t.a + 1); }}}}}},
  For<k::Acosh>{{"acosh", "AcoshBackward0", {{{kA, [](T t) { return t.g * of<k::Rsqrt>(t.a * t.a - 1); }}}}}},
  For<k::Atanh>{{"atanh", "AtanhBackward0", {{{kA, [](T t) { return t.g / (1 - t.a * t.a); }}}}}},
  For<k::Erfc>{{"erfc", "ErfcBackward0", {{{kA, [](T t) { return -erf_slope(t.a) * t.g; }}}}}},
  For<k::Log2>{{"log2", "Log2Backward0", {{{kA, [](T t) { return t.g / (t.a * std::numbers::ln2); }}}}}},
  For<k::Log10>{{"log10", "Log10Backward0", {{{kA, [](T t) { return t.g / (t.a * std::numbers::ln10); }}}}}},
  For<k::Lgamma>{{"lgamma", "LgammaBackward0", {{{kA, [](T t) { return t.g * digamma(t.a.tensor()); }}}}}},
  For<k::Atan2>{{"atan2", "Atan2Backward0", {{
      {kA | kB, [](T t) { return t.g * t.b * inverse_squared_radius(t); }},
      {kA | kB, [](T t) { return -t.g * t.a * inverse_squared_radius(t); }}}}}},
  For<k::Hypot>{{"hypot", "HypotBackward0", {{
      {kA | kR, [](T t) { return t.g * t.a / t.r; }},
      {kB | kR, [](T t) { return t.g * t.b / t.r; }}}}}},
  For<k::Sign>{{"sign", "SignBackward0"}},
  For<k::Floor>{{"floor", "FloorBackward0"}},
  For<k::Ceil>{{"ceil", "CeilBackward0"}},
  For<k::Trunc>{{"trunc", "TruncBackward0"}},
  For<k::Round>{{"round", "RoundBackward0"}},
  For<k::RoundScaled>{{"round", "RoundBackward1"}},

  For<k::Add>{{"add", "AddBackward0", {kSame, kSame}, {}, {}, kB, false, Gradient::kForwarded}},
  For<k::Subtract>{{"sub", "SubBackward0", {kSame, kNegated}, {}, "RsubBackward1", kB}},
  For<k::Multiply>{{"mul", "MulBackward0", {{
      {kB, [](T t) { return t.g * t.b; }},
      {kA, [](T t) { return t.g * t.a; }}}}, {}, {}, kB}},
  For<k::Divide>{{"div", "DivBackward0", {{
      {kB, [](T t) { return t.g / t.b; }},
      {kA | kB, [](T t) { return -t.g * (t.a / t.b / t.b); }}}}, {}, {}, kB}},
  For<k::Remainder>{{"remainder", "RemainderBackward1", {{
      kSame, {kA | kB, [](T t) { return -t.g * div(t.a, t.b, "floor"); }}}},
      "RemainderBackward0", ""}},
  For<k::Fmod>{{"fmod", "FmodBackward1", {{
      kSame, {kA | kB, [](T t) { return -t.g * div(t.a, t.b, "trunc"); }}}}, "FmodBackward0"}},
  For<k::Power>{{"pow", "PowBackward1", {{
      {kA | kB, power_by_base}, {kA | kB | kR, power_by_exponent}}},
      "PowBackward0", "PowBackward2", 0, true}},

  For<k::Maximum>{{"maximum", "MaximumBackward0", {{
      {kA | kB, [](T t) { return if_greater(t.a, t.b, t); }},
      {kA | kB, [](T t) { return if_greater(t.b, t.a, t); }}}}}},
  For<k::Minimum>{{"minimum", "MinimumBackward0", {{
      {kA | kB, [](T t) { return if_greater(t.b, t.a, t); }},
      {kA | kB, [](T t) { return if_greater(t.a, t.b, t); }}}}}},
  For<k::Clamp>{{"clamp", "ClampBackward0", {{
      {kA | kB | kC, clamp_by_input},
      {kA | kB | kC, [](T t) { return share_of(t.b, both(lt(t.a, t.b), le(t.b, t.c)), t); }},
      {kA | kB | kC, [](T t) {
        return share_of(t.c, either(both(lt(t.c, t.a), le(t.b, t.c)), lt(t.c, t.b)), t); }}}}}},
  For<k::Where>{{"where", "WhereBackward0", {{
      {},
      {kA, [](T t) { return where(t.a.tensor(), t.g, 0); }},
      {kA, [](T t) { return where(t.a.tensor(), 0, t.g); }}}}, {}, {}, kB | kC}},

  For<k::Equal>{comparison("eq", "EqBackward1", "EqBackward0")},
  For<k::NotEqual>{comparison("ne", "NeBackward1", "NeBackward0")},
  For<k::Less>{comparison("lt", "LtBackward1", "LtBackward0")},
  For<k::LessEqual>{comparison("le", "LeBackward1", "LeBackward0")},
  For<k::Greater>{comparison("gt", "GtBackward1", "GtBackward0")},
  For<k::GreaterEqual>{comparison("ge", "GeBackward1", "GeBackward0")},
  For<k::LogicalAnd>{test("logical_and")}, For<k::LogicalOr>{test("logical_or")},
  For<k::LogicalXor>{test("logical_xor")}, For<k::LogicalNot>{test("logical_not")},
  For<k::IsNan>{test("isnan")}, For<k::IsInf>{test("isinf")}, For<k::IsFinite>{test("isfinite")},

  // PyTorch has no derivative for these.
  For<k::FloorDivide>{{"floor_divide"}}, For<k::BitwiseNot>{{"bitwise_not"}},
  For<k::BitwiseAnd>{{"bitwise_and"}}, For<k::BitwiseOr>{{"bitwise_or"}},
  For<k::BitwiseXor>{{"bitwise_xor"}}, For<k::ShiftLeft>{{"bitwise_left_shift"}},
  For<k::ShiftRight>{{"bitwise_right_shift"}}, For<k::Gcd>{{"gcd"}},
  // These run only inside another operation, which has the derivative.
  For<k::AddScaled>{{"add"}}, For<k::TruncDivide>{{"div"}}, For<k::Cube>{{"pow"}},
  For<k::InverseSquare>{{"pow"}}};
// clang-format on

template <typename F>
constexpr PointwiseOp pointwise_op() {
  const Rule& rule = std::get<For<F>>(kRules).rule;
  const auto has = [](k::Traits trait) { return (F::kTraits & trait) != 0; };
  const OpInfo info = {
      rule.name,
      rule.backward,
      {.effect = has(k::trait::kIdempotent) ? Effect::kIdempotent : Effect::kPointwise,
       .out_dtype = has(k::trait::kSameDtypeOut) ? OutDtype::kSame : OutDtype::kCastable,
       .uses_every_element = !has(k::trait::kSelects)},
      rule.gradient,
      rule.backward.empty() ? OutWithGrad::kRecordWithoutDerivative : OutWithGrad::kRefuse,
      has(k::trait::kSparseInPyTorch) ? IfSparse::kLeftOut : IfSparse::kNotImplemented};
  return {for_complex(info), F::kAccepted, F::kTraits};
}

constexpr auto kRuleOfFunctor = []<typename... F>(k::TypeList<F...>) {
  return std::array{&std::get<For<F>>(kRules).rule...};
}(k::Functors());

Operand conjugate_of(const Operand& operand) {
  return operand.is_tensor() ? Operand(conj(operand.tensor())) : operand.number().conjugate();
}

// The gradient of a holomorphic function is its real formula, taken at the conjugates.
Tensor evaluate(const Partial& partial, const Backward& b) {
  Terms terms = {b.grad};
  const std::array places = {&terms.a, &terms.b, &terms.c, &terms.r};
  for (size_t place = 0, next = 0; place < places.size(); ++place) {
    if ((partial.uses & (1U << place)) != 0) *places[place] = conjugate_of(b.saved[next++]);
  }
  return partial.formula(terms);
}

}  // namespace

constinit const std::array<PointwiseOp, k::Functors::kSize> kPointwiseOps =
    []<typename... F>(k::TypeList<F...>) {
      return std::array{pointwise_op<F>()...};
    }(k::Functors());

void derive_pointwise(Recorder& op, int functor, std::span<const Operand> operands) {
  const Rule& rule = *kRuleOfFunctor[functor];
  const bool by_number = rule.for_number_second && !operands[1].is_tensor();
  const bool of_number = rule.for_number_first && !operands[0].is_tensor();
  if (by_number || of_number)
    op.rename(*(of_number ? rule.for_number_first : rule.for_number_second));
  if (rule.backward.empty()) return;
  // A condition is no input of PyTorch's node.
  if (rule.listed != 0 && rule.partials[0].formula == nullptr) op.list(0, false);
  for (size_t i = 0; i < operands.size(); ++i) {
    if ((rule.listed & (1U << i)) != 0) op.list(i, true);
  }
  for (size_t i = operands.size(); i-- > 0;) op.check_in_order({tensor_in(operands[i])});
  for (size_t i = 0; i < operands.size(); ++i) {
    const Partial& partial = rule.partials[i];
    if (!op.needs(i) || partial.formula == nullptr) continue;
    std::vector<ToSave> saved;
    for (size_t place = 0; place < operands.size(); ++place) {
      if ((partial.uses & (1U << place)) != 0) saved.emplace_back(operands[place]);
    }
    if ((partial.uses & kR) != 0) saved.push_back(kResult);
    if (rule.checks_result && !by_number) saved.push_back(only_checked(kResult));
    op.add_derivative(i, saved, [&partial](const Backward& b) { return evaluate(partial, b); });
  }
}

}  // namespace tsh
