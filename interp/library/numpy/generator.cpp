// np.random.default_rng and its Generator, with NumPy's numbers for a seed.

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/pcg64.h"
#include "interp/library/numpy/sampling.h"
#include "interp/library/numpy/scalar.h"
#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/copy.h"

namespace tsh::interp::numpy {
namespace {

struct RandomGenerator final : Object {
  explicit RandomGenerator(std::span<const uint32_t> entropy) : bits(entropy) {}
  const Type& type() const override;

  Pcg64 bits;
};

Pcg64& bits_of(const Value& generator) { return generator.as<RandomGenerator>().bits; }

// Integers from 0 to `most` for one call, by Lemire's method: the high half of a draw times the
// number of outcomes, unless the low half shows that it would be biased.
class BoundedIntegers {
 public:
  BoundedIntegers(Pcg64& bits, uint64_t most, Dtype dtype)
      : bits_(bits),
        outcomes_(UInt128{most} + 1),
        width_(most > UINT32_MAX       ? 64
               : dtype == Dtype::kBool ? 1
                                       : std::min<int>(8 * element_size(dtype), 32)),
        span_(UInt128{1} << width_),
        least_unbiased_(span_ % outcomes_) {}

  uint64_t next() {
    if (outcomes_ == 1) return 0;
    while (true) {
      const UInt128 product = draw() * outcomes_;
      if ((product & (span_ - 1)) >= least_unbiased_)
        return static_cast<uint64_t>(product >> width_);
    }
  }

 private:
  // Narrow draws share a word, from its low end.
  uint64_t draw() {
    if (width_ == 64) return bits_.next_long();
    if (bits_left_ == 0) {
      word_ = bits_.next_word();
      bits_left_ = 32;
    }
    const auto piece = static_cast<uint64_t>(word_ & (span_ - 1));
    word_ >>= width_;
    bits_left_ -= width_;
    return piece;
  }

  Pcg64& bits_;
  UInt128 outcomes_;
  int width_;     // Of a draw, in bits.
  UInt128 span_;  // The number of different draws.
  UInt128 least_unbiased_;
  uint64_t word_ = 0;
  int bits_left_ = 0;
};

int64_t integer_bound(const Value& bound) {
  if (is_array_like(bound) && as_array(bound)->rank() > 0)
    throw MissingFeature<kTypeError>("tensorsh leaves out an array as a bound of integers");
  return to_truncated_int(bound);
}

Value generator_integers(const Bound& args) {
  const Value& size = args[3];
  const Value& kind = args[4];
  const Dtype dtype =
      !kind.present() ? Dtype::kInt64 : to_optional_dtype(kind).value_or(Dtype::kFloat64);
  if (is_inexact(dtype)) throw TypeError("integers cannot make {}", name_of(dtype));
  const DimVector sizes = sample_shape(size);
  // NumPy does not look at the bounds of an empty sample.
  if (element_count(sizes) == 0)
    return owner_of(zeros(contiguous_layout(sizes), {dtype, Device::kCpu}));

  const int64_t low = args[2].is_none() ? 0 : integer_bound(args[1]);
  const int64_t high = integer_bound(args[args[2].is_none() ? 1 : 2]);
  const int64_t excluded = truthy(args[5]) ? 0 : 1;
  if (high < low || (high == low && excluded == 1) ||
      static_cast<double>(low) < lowest_value(dtype) ||
      static_cast<double>(high - excluded) > highest_value(dtype)) {
    throw ValueError("the range from {} to {} is empty or does not fit in {}", low, high,
                     name_of(dtype));
  }
  const auto first = static_cast<uint64_t>(low);
  BoundedIntegers steps(bits_of(args[0]), static_cast<uint64_t>(high - excluded) - first, dtype);
  const Tensor values = drawn<int64_t>(sizes, [&](std::span<int64_t> all) {
    for (int64_t& one : all) one = static_cast<int64_t>(first + steps.next());
  });
  if (!size.is_none()) return array_of(values, values.layout(), dtype, StepKind::kNew, nullptr);
  // Python's own int or bool as the dtype gives a value of that class.
  const Type* given = kind.present() ? kind.try_as<Type>() : nullptr;
  const Element element = item(values).wrapped(dtype);
  return given != nullptr && !dtype_of_scalars(*given) ? to_value(element.number())
                                                       : make_scalar(element);
}

Value generator_fractions(const Bound& args) {
  refuse_argument(args[3], "out");
  Pcg64& bits = bits_of(args[0]);
  const Dtype dtype = to_optional_dtype(args[2]).value_or(Dtype::kFloat64);
  if (dtype == Dtype::kFloat64) return sample_fractions(bits, args[1]);
  if (dtype != Dtype::kFloat32)
    throw TypeError("random makes float32 or float64, not {}", name_of(dtype));
  const Tensor values = drawn<float>(sample_shape(args[1]), [&](std::span<float> all) {
    for (float& one : all) one = static_cast<float>(bits.next_word() >> 8) * 0x1p-24F;
  });
  return number_or_sample(values, args[1]);
}

Value generator_uniform(const Bound& args) {
  return sample_uniform(bits_of(args[0]), args[1], args[2], args[3], Bounds::kAscending);
}

// NumPy ignores the axis for an int.
Value generator_permutation(const Bound& args) {
  const Ref<Array> items = items_to_permute(args[1]);
  const bool is_count = is_scalar(args[1]) && items->rank() == 1;
  return sample_permutation(bits_of(args[0]), items,
                            is_count ? 0 : to_axis(args[2], items->rank()));
}

constexpr auto kGeneratorMethods = std::to_array<Definition>({
    {Form::kMethod, "random", "self, size=None, dtype=None, out=None", generator_fractions},
    {Form::kMethod, "uniform", "self, low=0.0, high=1.0, size=None", generator_uniform},
    {Form::kMethod, "integers", "self, low, high=None, size=None, dtype=, endpoint=False",
     generator_integers},
    {Form::kMethod, "permutation", "self, x, axis=0", generator_permutation},
});

class RandomGeneratorType final : public Type {
 public:
  RandomGeneratorType() : Type("numpy.random._generator.Generator") {
    for (const Definition& method : kGeneratorMethods)
      add_method(Symbol(method.name), make_callable(method, this));
  }

  std::string repr(const Value& /*self*/) const override { return "Generator(PCG64)"; }
  std::string why_left_out(const Value& self, Symbol name) const override {
    constexpr std::string_view kOthers =
        "beta binomial bit_generator bytes chisquare choice dirichlet exponential f gamma "
        "geometric "
        "gumbel hypergeometric laplace logistic lognormal logseries multinomial multivariate_* "
        "negative_binomial noncentral_* normal pareto permuted poisson power rayleigh shuffle "
        "spawn "
        "standard_* triangular vonmises wald weibull zipf";
    if (!is_among(name.text(), kOthers)) return Type::why_left_out(self, name);
    return "tensorsh leaves out a Generator's methods but for random, uniform, integers and "
           "permutation";
  }
  Value shallow_copy(const Value& /*self*/) const override {
    throw MissingFeature<kTypeError>("tensorsh leaves out copies of NumPy's Generator");
  }
  Value deep_copy(const Value& self, const Value& /*memo*/) const override {
    return shallow_copy(self);
  }
};

const Type& RandomGenerator::type() const { return the_type<RandomGeneratorType>(); }

// Each number of a seed gives as many words as it needs, the low one first.
void append_entropy(const Value& given, std::vector<uint32_t>& entropy) {
  if (!is_scalar(given))
    throw MissingFeature<kTypeError>("tensorsh leaves out a seed that holds {}",
                                     describe_type(given));
  const int64_t number = to_index(given);
  if (number < 0) throw ValueError("a seed cannot be negative, but is {}", number);
  entropy.push_back(static_cast<uint32_t>(number));
  if (number > UINT32_MAX) entropy.push_back(static_cast<uint32_t>(number >> 32));
}

Value default_generator(const Bound& args) {
  const Value& given = args[0];
  if (given.try_as<RandomGenerator>() != nullptr) return given;
  std::vector<uint32_t> entropy;
  if (given.is_none()) {
    std::random_device device;
    entropy = {device(), device(), device(), device()};
  } else if (is_scalar(given)) {
    append_entropy(given, entropy);
  } else if (is_array_like(given) && !is_tensor(given)) {
    for (const Value& number : Each(given)) append_entropy(number, entropy);
  } else {
    throw TypeError("a seed is an int or a sequence of ints, not {}", describe_type(given));
  }
  return make_ref<RandomGenerator>(entropy);
}

constexpr auto kGeneratorFunctions = std::to_array<Definition>({
    {Form::kFunction, "default_rng", "seed=None", default_generator},
});

}  // namespace

Definitions generator_functions() { return kGeneratorFunctions; }

}  // namespace tsh::interp::numpy
