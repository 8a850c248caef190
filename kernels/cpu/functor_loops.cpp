#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/cpu/dense_loops.h"
#include "kernels/cpu/float_math.h"
#include "kernels/cpu/isa.h"

namespace tsh::kernels::cpu {
namespace {

template <typename T, int Arity>
class Arguments {
 public:
  explicit Arguments(const DenseInputs& inputs)
      : a_(reinterpret_cast<const T*>(inputs[0])),
        b_(reinterpret_cast<const T*>(inputs[1])),
        c_(reinterpret_cast<const T*>(inputs[2])) {}

  template <typename Function>
  auto pass(int64_t i, Function function) const {
    if constexpr (Arity == 1) return function(a_[i]);
    if constexpr (Arity == 2) return function(a_[i], b_[i]);
    if constexpr (Arity == 3) return function(a_[i], b_[i], c_[i]);
  }

 private:
  const T* a_;
  const T* b_;
  const T* c_;
};

template <typename F, typename T, typename Function = F>
void apply(std::byte* output, const DenseInputs& inputs, int64_t count) {
  auto* results = reinterpret_cast<std::conditional_t<F::kPredicate, uint8_t, T>*>(output);
  const Arguments<T, F::kArity> arguments(inputs);
  TSH_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) results[i] = arguments.pass(i, Function{});
}

template <typename F, typename T>
void apply_strided(const std::array<Plane, kMaxOperands>& operands, Extent extent) {
  const auto planes = operands;  // In registers: a store to an element could alias `operands`.
  for (int64_t y = 0; y < extent.height; ++y) {
    for (int64_t x = 0; x < extent.width; ++x) {
      DenseInputs inputs = {};
      for (int i = 0; i < F::kArity; ++i) inputs[i] = planes[i + 1].at(x, y);
      *reinterpret_cast<T*>(planes[0].at(x, y)) = Arguments<T, F::kArity>(inputs).pass(0, F{});
    }
  }
}

// An argument outside FloatMath's range sends only its own chunk down the scalar path, where the
// other elements still get the same results.
template <typename F>
void apply_where_covered(std::byte* output, const DenseInputs& inputs, int64_t count) {
  constexpr int64_t kChunk = 256;
  constexpr auto kCovers = [](auto... x) { return FloatMath<F>::covers(x...); };
  constexpr auto kAnywhere = [](auto... x) {
    return FloatMath<F>::covers(x...) ? FloatMath<F>{}(x...)
                                      : static_cast<float>(F{}(static_cast<double>(x)...));
  };
  auto* results = reinterpret_cast<float*>(output);
  const Arguments<float, F::kArity> arguments(inputs);
  for (int64_t begin = 0; begin < count; begin += kChunk) {
    const int64_t end = std::min(begin + kChunk, count);
    int covered = 0;
    for (int64_t i = begin; i < end; ++i) covered += arguments.pass(i, kCovers) ? 1 : 0;
    if (covered == end - begin) {
      TSH_INDEPENDENT_ITERATIONS
      for (int64_t i = begin; i < end; ++i) results[i] = arguments.pass(i, FloatMath<F>{});
    } else {
      for (int64_t i = begin; i < end; ++i) results[i] = arguments.pass(i, kAnywhere);
    }
  }
}

// These take an instruction or two, which is less than packing wide operands does.
using Cheap = TypeList<Add, Subtract, Multiply, Negate, Abs>;

template <typename F, typename T>
auto choose_loop() {
  constexpr bool kFloat = std::is_same_v<T, float>;
  if constexpr (kFloat && requires { FloatMath<F>::covers; }) {
    return vectorized<apply_where_covered<F>, Isa::kAvx512>();
  } else if constexpr (kFloat && requires { &FloatMath<F>::operator(); }) {
    return vectorized<apply<F, T, FloatMath<F>>, Isa::kAvx512>();
  } else {
    return vectorized<apply<F, T>, Cheap::kContains<F> ? Isa::kAvx512 : Isa::kAvx2>();
  }
}

template <typename F>
DenseLoop loop_of(Dtype arithmetic) {
  DenseLoop loop = {nullptr, arithmetic, F::kPredicate ? Dtype::kBool : arithmetic};
  visit_dtype(arithmetic, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T> && F::kAccepted.contains(kDtypeOf<T>)) {
      loop.run = choose_loop<F, T>();
      if constexpr (Cheap::kContains<F> && sizeof(T) >= 4) loop.run_strided = apply_strided<F, T>;
    }
  });
  return loop;
}

template <typename... F>
constexpr auto loops_of(TypeList<F...> /*functors*/) {
  return std::array{loop_of<F>...};
}

}  // namespace

DenseLoop functor_loop(int functor, Dtype arithmetic) {
  static constexpr auto kLoops = loops_of(Functors{});
  return kLoops[functor](arithmetic);
}

}  // namespace tsh::kernels::cpu
