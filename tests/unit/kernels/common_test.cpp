#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/common/loop_plan.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/random_layout.h"

namespace tsh::kernels::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

StridedView view_of(const Layout& layout) {
  return {nullptr, Dtype::kInt8, layout.sizes, layout.strides};
}

LoopPlan plan_of(const Layout& output, const Layout& input) {
  return plan_loop(view_of(output), std::array{view_of(input)});
}

// Size, output stride and input stride, innermost first.
std::vector<Ints> dims_of(const LoopPlan& plan) {
  std::vector<Ints> dims;
  for (const auto& dim : std::span(plan.dims.data(), plan.rank)) {
    dims.push_back({dim.size, dim.strides[0], dim.strides[1]});
  }
  return dims;
}

// The value of non-negative `bits` by the definition of the format. The pattern of infinity reads
// as the next power of two, which is what rounding takes it for.
double decode(uint32_t bits, int mantissa_bits, int bias) {
  const int exponent = static_cast<int>(bits >> mantissa_bits);
  const uint32_t mantissa = bits % (1U << mantissa_bits) + (exponent > 0 ? 1U << mantissa_bits : 0);
  return std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
}

// Tries every finite value, every tie, and the floats on both sides of each tie.
template <typename T>
void check_16_bit_float(int mantissa_bits, int bias, uint16_t infinity) {
  const auto narrows_to = [](float value, uint32_t bits) {
    return convert<T>(value).bits == bits && convert<T>(-value).bits == (bits | 0x8000U);
  };
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    const double value = decode(bits, mantissa_bits, bias);
    const auto tie = static_cast<float>((value + decode(bits + 1, mantissa_bits, bias)) / 2);
    const bool right =
        widen(T{bits}) == value && widen(T{static_cast<uint16_t>(bits | 0x8000U)}) == -value &&
        narrows_to(static_cast<float>(value), bits) &&
        narrows_to(std::nextafter(tie, 0.0F), bits) && narrows_to(tie, bits + bits % 2) &&
        narrows_to(std::nextafter(tie, kInfinity), bits + 1);
    if (!right) FAIL("wrong at or just above the bits " << bits);
  }
  CHECK(widen(T{infinity}) == kInfinity);
  CHECK(narrows_to(kInfinity, infinity));
  CHECK(narrows_to(std::numeric_limits<float>::max(), infinity));
  for (uint16_t bits = infinity + 1; bits < 0x8000U; ++bits) {
    if (!std::isnan(widen(T{bits}))) FAIL("the bits " << bits << " are a NaN");
  }
  for (const uint32_t nan : {0x7F800001U, 0x7FC00000U, 0xFFFFFFFFU}) {
    CHECK(std::isnan(widen(convert<T>(std::bit_cast<float>(nan)))));
  }
}

TEST_CASE("float16 rounds to nearest, ties to even") {
  check_16_bit_float<Float16>(10, 15, 0x7C00);
}

TEST_CASE("bfloat16 rounds to nearest, ties to even") {
  check_16_bit_float<BFloat16>(7, 127, 0x7F80);
}

TEST_CASE("a float that does not fit an integer converts as on x86-64") {
  CHECK(convert<int32_t>(-2.9F) == -2);
  CHECK(convert<int32_t>(3e9F) == std::numeric_limits<int32_t>::min());
  CHECK(convert<int64_t>(kNan) == std::numeric_limits<int64_t>::min());
  CHECK(convert<uint8_t>(-1.0F) == 255);
  CHECK(convert<int8_t>(300.0F) == 44);
  CHECK(convert<Bool>(kNan).byte == 1);
  CHECK(convert<int32_t>(Bool{7}) == 1);
}

TEST_CASE("integer functors wrap and never trap") {
  constexpr auto kLowest = std::numeric_limits<int64_t>::min();
  CHECK(FloorDivide{}(kLowest, int64_t{-1}) == kLowest);
  CHECK(FloorDivide{}(-7, 2) == -4);
  CHECK(Remainder{}(-7, 2) == 1);
  CHECK(Fmod{}(-7, 2) == -1);
  CHECK(Power{}(-1, -3) == -1);
  CHECK(Power{}(int8_t{3}, int8_t{5}) == -13);
  CHECK(ShiftRight{}(-8, 99) == -1);
}

TEST_CASE("a plan merges what is contiguous in every operand") {
  const Layout permuted = {{2, 1, 3, 4}, {1, 99, 8, 2}};
  CHECK(dims_of(plan_of(permuted, permuted)) == std::vector<Ints>{{24, 1, 1}});
  CHECK(dims_of(plan_of(contiguous_layout({2, 3, 4}), contiguous_layout({4}))) ==
        std::vector<Ints>{{4, 1, 1}, {6, 4, 0}});
  CHECK(dims_of(plan_of({}, {})) == std::vector<Ints>{{1, 0, 0}});
}

TEST_CASE("a plan follows the output's memory unless it is sequential") {
  const Layout columns = {{3, 4}, {1, 3}};
  const Layout rows = contiguous_layout({3, 4});
  CHECK(dims_of(plan_of(columns, rows)) == std::vector<Ints>{{3, 1, 4}, {4, 3, 1}});
  const LoopPlan sequential = plan_sequential_loop(view_of(columns), view_of(rows));
  CHECK(dims_of(sequential) == std::vector<Ints>{{4, 3, 1}, {3, 1, 4}});
  CHECK(tile_partner(sequential) == 0);
}

TEST_CASE("the tile partner is the dimension that an input lies along") {
  const Layout output = contiguous_layout({5, 6, 7});
  CHECK(tile_partner(plan_of(output, {{5, 6, 7}, {1, 5, 30}})) == 2);
  CHECK(tile_partner(plan_of(output, {{5, 6, 7}, {100, -1, 6}})) == 1);
  CHECK(tile_partner(plan_of(output, {{5, 6, 7}, {0, 20, 2}})) == 0);
}

TEST_CASE("a plan pairs the same elements as indexing does") {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Ints sizes = random_sizes(random, random.between(0, 5), 100);
    const Layout output = random_output_layout(random, sizes);
    const Layout input = random_input_layout(random, sizes);
    std::vector<std::pair<int64_t, int64_t>> indexed;
    for_each_index(sizes, [&](const Ints& index) {
      indexed.emplace_back(
          std::inner_product(index.begin(), index.end(), output.strides.begin(), int64_t{0}),
          std::inner_product(index.begin(), index.end(), input.strides.begin(), int64_t{0}));
    });
    std::sort(indexed.begin(), indexed.end());

    const LoopPlan plan = plan_of(output, input);
    std::vector<std::pair<int64_t, int64_t>> planned(plan.count);
    for (int64_t position = 0; position < plan.count; ++position) {
      int64_t rest = position;
      for (const auto& dim : std::span(plan.dims.data(), plan.rank)) {
        planned[position].first += rest % dim.size * dim.strides[0];
        planned[position].second += rest % dim.size * dim.strides[1];
        rest /= dim.size;
      }
    }
    REQUIRE(planned == indexed);
  }
}

}  // namespace
}  // namespace tsh::kernels::testing
