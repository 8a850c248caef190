// numpy.random's functions on its global generator, with NumPy's numbers for a seed.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "interp/library/numpy/array.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/sampling.h"
#include "interp/library/numpy/scalar.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/copy.h"

namespace tsh::interp::numpy {
namespace {

// NumPy's legacy RandomState.
class RandomState final : public BitStream {
 public:
  explicit RandomState(uint32_t seed) : bits_(seed) {}

  uint32_t next_word() override { return static_cast<uint32_t>(bits_()); }

  double next_fraction() override {
    const auto high = static_cast<double>(bits_() >> 5);
    return (high * 0x1p26 + static_cast<double>(bits_() >> 6)) * 0x1p-53;
  }

  // Marsaglia's polar method, which gives two at a time.
  double normal() {
    if (spare_) return *std::exchange(spare_, std::nullopt);
    while (true) {
      const double x = 2 * next_fraction() - 1;
      const double y = 2 * next_fraction() - 1;
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double scale = std::sqrt(-2 * std::log(square) / square);
      spare_ = scale * x;
      return scale * y;
    }
  }

  // Each of `count` integers from 0 to `most`, by masking `width` bits and rejecting what is too
  // large. Narrow draws share a word.
  std::vector<uint64_t> integers(int64_t count, uint64_t most, int width) {
    const uint64_t mask = most == 0 ? 0 : UINT64_MAX >> std::countl_zero(most);
    std::vector<uint64_t> drawn;
    uint64_t word = 0;
    for (int left = 0; most > 0 && std::ssize(drawn) < count; left -= width) {
      if (left <= 0) {
        word = bits_();
        if (most > UINT32_MAX) word = word << 32 | bits_();
        left = 32;
      }
      if ((word & mask) <= most) drawn.push_back(word & mask);
      word >>= width;
    }
    drawn.resize(count);
    return drawn;
  }

 private:
  std::mt19937 bits_;
  std::optional<double> spare_;
};

RandomState& global_state() {
  static RandomState state(std::random_device{}());
  return state;
}

Value seed(const Bound& args) {
  if (sequence_items(args[0]) || is_array(args[0]))
    throw MissingFeature<kTypeError>(
        "tensorsh leaves out a seed of several numbers\nhelp: give one int");
  const int64_t number = args[0].is_none() ? std::random_device{}() : to_index(args[0]);
  if (number < 0 || number > UINT32_MAX)
    throw ValueError("the seed must be from 0 to 2**32 - 1, not {}", number);
  global_state() = RandomState(number);
  return Value::none();
}

template <double (RandomState::*Next)()>
Value floats(const Bound& args) {
  const std::span sizes = args.rest.positional;
  const Tensor values =
      drawn<double>(to_shape(make_tuple({sizes.begin(), sizes.end()})), [](std::span<double> all) {
        for (double& one : all) one = (global_state().*Next)();
      });
  return sizes.empty() ? to_value(item(values)) : owner_of(values);
}

Value random_integers(const Bound& args) {
  const int64_t low = args[1].is_none() ? 0 : to_index(args[0]);
  const int64_t high = to_index(args[args[1].is_none() ? 0 : 1]);
  const Dtype dtype = to_optional_dtype(args[3]).value_or(Dtype::kInt64);
  if (is_inexact(dtype)) throw TypeError("randint makes integers, not {}", name_of(dtype));
  if (low >= high || static_cast<double>(low) < lowest_value(dtype) ||
      static_cast<double>(high - 1) > highest_value(dtype))
    throw ValueError("there are no integers of {} from {} up to {}", name_of(dtype), low, high);
  const int width = dtype == Dtype::kBool ? 1 : std::min<int>(8 * element_size(dtype), 32);
  const Tensor values = drawn<int64_t>(sample_shape(args[2]), [&](std::span<int64_t> all) {
    const auto first = static_cast<uint64_t>(low);
    std::ranges::transform(global_state().integers(std::ssize(all), high - 1 - first, width),
                           all.begin(),
                           [&](uint64_t step) { return static_cast<int64_t>(first + step); });
  });
  if (args[2].is_none())
    return args[3].is_none() ? to_value(item(values)) : make_scalar(item(values).wrapped(dtype));
  return array_of(values, values.layout(), dtype, StepKind::kNew, nullptr);
}

Value global_fractions(const Bound& args) { return sample_fractions(global_state(), args[0]); }

Value global_uniform(const Bound& args) {
  return sample_uniform(global_state(), args[0], args[1], args[2], Bounds::kAnyOrder);
}

Value global_permutation(const Bound& args) {
  const Ref<Array> items = items_to_permute(args[0]);
  if (items->rank() == 0)
    throw IndexError("permutation takes an int or an array with an axis, not {}", repr(args[0]));
  return sample_permutation(global_state(), items, 0);
}

constexpr auto kRandom = std::to_array<Definition>({
    {Form::kFunction, "seed", "seed=None", seed},
    {Form::kFunction, "rand", "*shape", floats<&RandomState::next_fraction>},
    {Form::kFunction, "randn", "*shape", floats<&RandomState::normal>},
    {Form::kFunction, "randint", "low, high=None, size=None, dtype=None", random_integers},
    {Form::kFunction, "random", "size=None", global_fractions},
    {Form::kFunction, "random_sample", "size=None", global_fractions},
    {Form::kFunction, "uniform", "low=0.0, high=1.0, size=None", global_uniform},
    {Form::kFunction, "permutation", "x", global_permutation},
});

}  // namespace

Definitions random_functions() { return kRandom; }

}  // namespace tsh::interp::numpy
