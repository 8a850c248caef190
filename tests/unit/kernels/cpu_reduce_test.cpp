// Reductions and matrix products. Most inputs are small whole numbers, whose sums are exact in any
// order, so the comparisons need no tolerance.

#include <cmath>
#include <limits>

#include "kernels/common/functors.h"
#include "kernels/common/interrupt.h"
#include "kernels/common/reduction.h"
#include "kernels/cpu/cpu.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/cpu_settings.h"

namespace tsh::kernels::testing {
namespace {

using enum Reduction;

constexpr std::array kReductions = {kSum,    kMean,   kProduct, kMax, kMin,
                                    kArgMax, kArgMin, kAny,     kAll};

template <typename Draw>
GuardedTensor tensor_of(Random& random, Dtype dtype, Layout layout, Draw draw) {
  GuardedTensor tensor(random, dtype, std::move(layout));
  for_each_index(tensor.sizes(), [&](const Ints& index) { tensor.set(index, draw()); });
  return tensor;
}

Dtype result_dtype(Reduction reduction, Dtype input) {
  if (reduction == kAny || reduction == kAll) return Dtype::kBool;
  if (reduction == kMax || reduction == kMin) return input;
  return reduction == kArgMax || reduction == kArgMin || !is_floating(input) ? Dtype::kInt64
                                                                             : input;
}

GuardedTensor input_for(Random& random, Reduction reduction, Dtype dtype, const Layout& layout) {
  if (reduction == kAny || reduction == kAll) {
    return tensor_of(random, dtype, layout,
                     [&] { return random.one_in(50) == (reduction == kAny) ? 3.0 : 0.0; });
  }
  if (is_floating(dtype) && reduction == kProduct) {
    return tensor_of(random, dtype, layout, [&] { return random.one_in(2) ? 1.0 : -1.0; });
  }
  if (is_floating(dtype) && (reduction == kSum || reduction == kMean || random.one_in(2))) {
    return tensor_of(random, dtype, layout, [&] { return random.between(-50, 50); });
  }
  GuardedTensor tensor(random, dtype, layout);
  tensor.randomize(random);
  return tensor;
}

template <typename T>
void store_reduction(Reduction reduction, const std::vector<T>& values, GuardedTensor& output,
                     const Ints& index) {
  const bool largest = reduction == kMax || reduction == kArgMax;
  T total = reduction == kProduct ? 1 : 0;
  int64_t best = 0;
  int64_t nonzero = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const T value = values[i];
    total = reduction == kProduct ? Multiply{}(total, value) : Add{}(total, value);
    nonzero += value != 0 ? 1 : 0;
    const bool further = largest ? value > values[best] : value < values[best];
    if (!is_nan(values[best]) && (further || is_nan(value))) best = i;
  }
  if (reduction == kSum || reduction == kProduct) output.set(index, total);
  if (reduction == kMean)
    output.set(index, static_cast<double>(total) / static_cast<double>(values.size()));
  if (reduction == kMax || reduction == kMin) output.set(index, values[best]);
  if (reduction == kArgMax || reduction == kArgMin) output.set(index, best);
  if (reduction == kAny) output.set(index, nonzero);
  if (reduction == kAll) output.set(index, nonzero == std::ssize(values));
}

template <typename T>
void reduce_by_index(Reduction reduction, GuardedTensor& output, GuardedTensor& input) {
  Ints reduced_sizes = input.sizes();
  for (size_t d = 0; d < reduced_sizes.size(); ++d) {
    if (output.sizes()[d] != 1) reduced_sizes[d] = 1;
  }
  for_each_index(output.sizes(), [&](const Ints& kept) {
    std::vector<T> values;
    Ints index = kept;
    for_each_index(reduced_sizes, [&](const Ints& reduced) {
      for (size_t d = 0; d < index.size(); ++d) index[d] = kept[d] + reduced[d];
      values.push_back(input.get<T>(index));
    });
    store_reduction(reduction, values, output, kept);
  });
}

GuardedTensor reduce_every_way(Reduction reduction, const GuardedTensor& output,
                               GuardedTensor& input) {
  return run_every_way(
      output, [&](const StridedView& view) { cpu::reduce(reduction, view, input.view()); });
}

// Which of 0 and -0 is the extreme is left open, so both become 0.
void drop_sign_of_zeros(GuardedTensor& tensor) {
  for_each_index(tensor.sizes(), [&](const Ints& index) {
    if (tensor.get<double>(index) == 0) tensor.set(index, 0.0);
  });
}

void check_reduce(Random& random, Reduction reduction, GuardedTensor input,
                  const Ints& kept_sizes) {
  INFO("reduction " << static_cast<int>(reduction) << " of " << input.describe());
  if (reduction == kMax || reduction == kMin) drop_sign_of_zeros(input);
  GuardedTensor output = random_output(random, result_dtype(reduction, input.dtype()), kept_sizes);
  const GuardedTensor actual = reduce_every_way(reduction, output, input);
  if (is_floating(input.dtype())) {
    reduce_by_index<double>(reduction, output, input);
  } else {
    reduce_by_index<int64_t>(reduction, output, input);
  }
  REQUIRE(actual.difference_from(output) == "");
}

TEST_CASE("every reduction handles any dtype, layout and dimensions") {
  Random random(1);
  for (const Reduction reduction : kReductions) {
    for (const Dtype dtype : kBasicDtypes) {
      if (reduction == kMean && !is_floating(dtype)) continue;
      for (int trial = 0; trial < 8; ++trial) {
        const Ints sizes = random_sizes(random, random.between(0, 4), trial == 0 ? 9000 : 600);
        Ints kept_sizes = sizes;
        for (int64_t& size : kept_sizes) size = random.one_in(2) ? 1 : size;
        check_reduce(random, reduction,
                     input_for(random, reduction, dtype, random_input_layout(random, sizes)),
                     kept_sizes);
      }
    }
  }
}

TEST_CASE("large reductions are split among threads") {
  Random random(2);
  for (const Ints& sizes : {Ints{97, 2100}, Ints{70000, 3}}) {
    const GuardedTensor input = input_for(random, kSum, Dtype::kFloat32, contiguous_layout(sizes));
    for (const Ints& kept_sizes : {Ints{1, 1}, Ints{sizes[0], 1}, Ints{1, sizes[1]}}) {
      check_reduce(random, kSum, input, kept_sizes);
      check_reduce(random, kArgMax, input, kept_sizes);
    }
  }
}

TEST_CASE("reducing nothing gives the identity") {
  Random random(3);
  for (const Reduction reduction : {kSum, kMean, kProduct, kAny, kAll}) {
    check_reduce(random, reduction, {random, Dtype::kFloat16, contiguous_layout({3, 0})}, {3, 1});
  }
}

TEST_CASE("long float sums stay accurate, with the same bits for any threads") {
  Random random(4);
  constexpr int64_t kRows = 1 << 17;
  for (const auto& [dtype, tolerance] :
       {std::pair{Dtype::kFloat32, 1e-7}, {Dtype::kFloat64, 1e-15}}) {
    GuardedTensor row = tensor_of(random, dtype, {{1, 20}, {0, 1}}, [] { return 0.1; });
    const Ints sizes = {kRows, 20};
    for (const Ints& kept_sizes : {Ints{1, 1}, Ints{1, 20}}) {
      GuardedTensor sums =
          run_every_way(random_output(random, dtype, kept_sizes), [&](const StridedView& view) {
            cpu::reduce(kSum, view, {row.view().data, dtype, sizes, row.view().strides});
          });
      const double exact =
          row.get<double>({0, 0}) * (kRows * 20.0 / static_cast<double>(kept_sizes[1]));
      CHECK(std::abs(sums.get<double>({0, 0}) / exact - 1) < tolerance);
    }
  }
}

void check_matmul(Random& random, Dtype dtype, const Layout& left_layout,
                  const Layout& right_layout) {
  // Integers are drawn large enough to wrap.
  const auto draw = [&] {
    return is_floating(dtype) ? random.between(-9, 9) : static_cast<int64_t>(random.bits());
  };
  GuardedTensor left = tensor_of(random, dtype, left_layout, draw);
  GuardedTensor right = tensor_of(random, dtype, right_layout, draw);
  INFO(left.describe() << " @ " << right.describe());
  GuardedTensor output(random, dtype,
                       contiguous_layout({left.sizes()[0], left.sizes()[1], right.sizes()[2]}));
  const GuardedTensor actual = run_every_way(
      output, [&](const StridedView& view) { cpu::matmul(view, left.view(), right.view()); });
  for_each_index(output.sizes(), [&](const Ints& index) {
    int64_t sum = 0;
    Ints in_left = {index[0], index[1], 0};
    Ints in_right = {index[0], 0, index[2]};
    for (int64_t k = 0; k < left.sizes()[2]; ++k) {
      in_left[2] = in_right[1] = k;
      sum = AddScaled{}(sum, left.get<int64_t>(in_left), right.get<int64_t>(in_right));
    }
    output.set(index, sum);
  });
  REQUIRE(actual.difference_from(output) == "");
}

TEST_CASE("matmul handles any dtype and layout") {
  Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const Dtype dtype = random.pick(std::span(kBasicDtypes).subspan(1));
    const Ints sides = random_sizes(random, 3, trial % 10 == 0 ? 9000 : 1000);
    const int64_t matrices = random.between(1, 3);
    const int64_t depth = trial % 25 == 0 ? 0 : sides[2];
    check_matmul(random, dtype, random_input_layout(random, {matrices, sides[0], depth}),
                 random_input_layout(random, {matrices, depth, sides[1]}));
  }
}

TEST_CASE("large float products cross the edges of panels") {
  Random random(6);
  check_matmul(random, Dtype::kFloat32, contiguous_layout({1, 257, 4}),
               transposed_layout({1, 4, 513}));
  check_matmul(random, Dtype::kFloat64, transposed_layout({2, 12, 1030}),
               contiguous_layout({2, 1030, 11}));
  check_matmul(random, Dtype::kBFloat16, transposed_layout({1, 12, 1030}),
               contiguous_layout({1, 1030, 11}));
  check_matmul(random, Dtype::kFloat32, {{1, 60, 50}, {0, 0, 1}}, {{1, 50, 60}, {0, -120, 2}});
}

TEST_CASE("endless reductions and products can be interrupted") {
  Random random(7);
  constexpr int64_t kHuge = 1'000'000'000'000;
  GuardedTensor row(random, Dtype::kFloat32, {{1, 1, kHuge}, {0, 0, 0}});
  GuardedTensor column(random, Dtype::kFloat32, {{1, kHuge, 1}, {0, 0, 0}});
  GuardedTensor output(random, Dtype::kFloat32, contiguous_layout({1, 1, 1}));
  interrupt_requested = true;
  CHECK_THROWS_AS(cpu::reduce(kSum, output.view(), row.view()), Interrupted);
  interrupt_requested = true;
  CHECK_THROWS_AS(cpu::matmul(output.view(), row.view(), column.view()), Interrupted);
  CHECK_FALSE(is_interrupted());
}

}  // namespace
}  // namespace tsh::kernels::testing
