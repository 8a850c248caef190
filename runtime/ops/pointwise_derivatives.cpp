#include "runtime/ops/pointwise_derivatives.h"

#include <array>
#include <cmath>
#include <vector>

#include "runtime/ops/arithmetic.h"
#include "runtime/ops/creation.h"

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
  std::string_view node;
  std::array<Partial, 3> partials;
  std::string_view node_for_number;  // If PyTorch has another when the second operand is a number.
  bool checks_result = false;  // PyTorch saves it unread, unless the second operand is a number.
};

template <typename F>
Tensor of(const Operand& operand) {
  return pointwise(kPointwiseOp<F>, {&operand, 1}, {});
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

std::array<Rule, k::Functors::kSize> make_rules() {
  std::array<Rule, k::Functors::kSize> rules;
  const auto rule = [&]<typename F>(F, const Rule& given) {
    rules[k::Functors::kIndexOf<F>] = given;
  };
  using T = const Terms&;
  // clang-format off
  rule(k::Negate(), {"NegBackward0", {kNegated}});
  rule(k::Abs(), {"AbsBackward0", {{{kA, [](T t) { return t.g * of<k::Sign>(t.a); }}}}});
  rule(k::Relu(), {"ReluBackward0", {{{kR, [](T t) { return where(le(t.r, 0), 0, t.g); }}}}});
  rule(k::Sqrt(), {"SqrtBackward0", {{{kR, [](T t) { return t.g / (2 * t.r); }}}}});
  rule(k::Rsqrt(), {"RsqrtBackward0", {{{kR, [](T t) { return -0.5 * t.g * pow(t.r, 3); }}}}});
  rule(k::Reciprocal(), {"ReciprocalBackward0", {{{kR, [](T t) { return -t.g * (t.r * t.r); }}}}});
  rule(k::Exp(), {"ExpBackward0", {{{kR, [](T t) { return t.g * t.r; }}}}});
  rule(k::Log(), {"LogBackward0", {{{kA, [](T t) { return t.g / t.a; }}}}});
  rule(k::Sin(), {"SinBackward0", {{{kA, [](T t) { return t.g * of<k::Cos>(t.a); }}}}});
  rule(k::Tan(), {"TanBackward0", {{{kR, [](T t) { return t.g * (t.r * t.r + 1); }}}}});
  rule(k::Cos(), {"CosBackward0", {{{kA, [](T t) { return t.g * -of<k::Sin>(t.a); }}}}});
  rule(k::Tanh(), {"TanhBackward0", {{{kR, [](T t) { return t.g * (1 - t.r * t.r); }}}}});
  rule(k::Sigmoid(), {"SigmoidBackward0", {{{kR, [](T t) { return t.g * (1 - t.r) * t.r; }}}}});
  rule(k::Sign(), {"SignBackward0"});
  rule(k::Floor(), {"FloorBackward0"});
  rule(k::Ceil(), {"CeilBackward0"});
  rule(k::Trunc(), {"TruncBackward0"});
  rule(k::Round(), {"RoundBackward0"});
  rule(k::RoundScaled(), {"RoundBackward1"});

  rule(k::Add(), {"AddBackward0", {kSame, kSame}});
  rule(k::Subtract(), {"SubBackward0", {kSame, kNegated}});
  rule(k::Multiply(), {"MulBackward0", {{
      {kB, [](T t) { return t.g * t.b; }},
      {kA, [](T t) { return t.g * t.a; }}}}});
  rule(k::Divide(), {"DivBackward0", {{
      {kB, [](T t) { return t.g / t.b; }},
      {kA | kB, [](T t) { return -t.g * (t.a / t.b / t.b); }}}}});
  rule(k::Remainder(), {"RemainderBackward1", {{
      kSame, {kA | kB, [](T t) { return -t.g * div(t.a, t.b, "floor"); }}}}, "RemainderBackward0"});
  rule(k::Fmod(), {"FmodBackward1", {{
      kSame, {kA | kB, [](T t) { return -t.g * div(t.a, t.b, "trunc"); }}}}, "FmodBackward0"});
  rule(k::Power(), {"PowBackward1", {{
      {kA | kB, power_by_base}, {kA | kB | kR, power_by_exponent}}}, "PowBackward0", true});

  rule(k::Maximum(), {"MaximumBackward0", {{
      {kA | kB, [](T t) { return if_greater(t.a, t.b, t); }},
      {kA | kB, [](T t) { return if_greater(t.b, t.a, t); }}}}});
  rule(k::Minimum(), {"MinimumBackward0", {{
      {kA | kB, [](T t) { return if_greater(t.b, t.a, t); }},
      {kA | kB, [](T t) { return if_greater(t.a, t.b, t); }}}}});
  rule(k::Clamp(), {"ClampBackward0", {{
      {kA | kB | kC, clamp_by_input},
      {kA | kB | kC, [](T t) { return share_of(t.b, both(lt(t.a, t.b), le(t.b, t.c)), t); }},
      {kA | kB | kC, [](T t) {
        return share_of(t.c, either(both(lt(t.c, t.a), le(t.b, t.c)), lt(t.c, t.b)), t); }}}}});
  rule(k::Where(), {"WhereBackward0", {{
      {},
      {kA, [](T t) { return where(t.a.tensor(), t.g, 0); }},
      {kA, [](T t) { return where(t.a.tensor(), 0, t.g); }}}}});

  // These are recorded only when they work in place.
  rule(k::Equal(), {"EqBackward1", {}, "EqBackward0"});
  rule(k::NotEqual(), {"NeBackward1", {}, "NeBackward0"});
  rule(k::Less(), {"LtBackward1", {}, "LtBackward0"});
  rule(k::LessEqual(), {"LeBackward1", {}, "LeBackward0"});
  rule(k::Greater(), {"GtBackward1", {}, "GtBackward0"});
  rule(k::GreaterEqual(), {"GeBackward1", {}, "GeBackward0"});
  // clang-format on
  return rules;
}

Tensor evaluate(const Partial& partial, const Backward& b) {
  Terms terms = {b.grad};
  const std::array places = {&terms.a, &terms.b, &terms.c, &terms.r};
  for (size_t place = 0, next = 0; place < places.size(); ++place) {
    if ((partial.uses & (1U << place)) != 0) *places[place] = b.saved[next++];
  }
  return partial.formula(terms);
}

}  // namespace

void derive_pointwise(Recorder& recorder, int functor, std::span<const Operand> operands) {
  static const std::array<Rule, k::Functors::kSize> rules = make_rules();
  const Rule& rule = rules[functor];
  // PyTorch makes a tensor of a number for these, and so has an edge for it. A condition has none.
  const auto is = [&]<typename... F>(F...) {
    return ((functor == k::Functors::kIndexOf<F>) || ...);
  };
  if (is(k::Add(), k::Subtract(), k::Multiply(), k::Divide(), k::Where())) {
    for (size_t i = 1; i < operands.size(); ++i) recorder.list(i, true);
  }
  if (is(k::Where())) recorder.list(0, false);
  // It has no derivative for `number % x`.
  const bool of_number = is(k::Remainder()) && !operands[0].is_tensor();
  if (rule.node.empty() || of_number) return;
  const bool by_number = !rule.node_for_number.empty() && !operands[1].is_tensor();
  recorder.rename(by_number ? rule.node_for_number : rule.node);
  for (size_t i = operands.size(); i-- > 0;) recorder.check_in_order({tensor_in(operands[i])});
  for (size_t i = 0; i < operands.size(); ++i) {
    const Partial& partial = rule.partials[i];
    if (!recorder.needs(i) || partial.formula == nullptr) continue;
    std::vector<ToSave> saved;
    for (size_t place = 0; place < operands.size(); ++place) {
      if ((partial.uses & (1U << place)) != 0) saved.emplace_back(operands[place]);
    }
    if ((partial.uses & kR) != 0) saved.push_back(kResult);
    if (rule.checks_result && !by_number) saved.push_back(only_checked(kResult));
    recorder.add_derivative(i, saved,
                            [&partial](const Backward& b) { return evaluate(partial, b); });
  }
}

}  // namespace tsh
