// The CUDA kernels for long, contiguous and aligned rows. Each case checks that it reaches one.

#include "tests/unit/kernels/cuda_comparison.h"

namespace tsh::kernels::cuda {
namespace {

template <typename Kernel>
constexpr bool kStreams = requires { Kernel::kPacks; };

template <typename... Members>
bool streams(TypeList<Members...> /*list*/, int kernel) {
  return std::array{kStreams<Members>...}[kernel];
}

void compare_stream(const std::vector<GuardedTensor>& tensors, const Work& work,
                    bool exact = true) {
  compare(tensors, work, exact);
  REQUIRE(streams(Kernels{}, kernels_of(tensors, work).at(0)));
}

// One row that ends inside a block's stretch, or a few with a gap after each.
Layout long_rows(Random& random, int64_t lanes) {
  const int64_t length = lanes * random.between(kStreamThreads, 5 * kStreamThreads);
  if (random.one_in(2)) return contiguous_layout({length});
  const int64_t short_length = lanes * random.between(kStreamThreads, kStreamThreads + 9);
  return {{2, short_length}, {(short_length + 31) / 16 * 16, 1}};
}

GuardedTensor aligned(Random& random, Dtype dtype, const Layout& layout) {
  GuardedTensor tensor(random, dtype, layout, true);
  tensor.randomize(random);
  return tensor;
}

LoopPlan loop_of(const Views& views) { return plan_loop(views[0], std::span(views).subspan(1)); }

int64_t lanes_of(Dtype dtype) { return kVectorBytes / element_size(dtype); }

TEST_CASE("CUDA: streamed fills, copies and casts match the CPU", "[cuda][by_architecture]") {
  Random random(40);
  for (const Dtype to : kBasicDtypes) {
    const uint64_t bits = random.bits();
    compare_stream(
        {aligned(random, to, long_rows(random, lanes_of(to)))},
        [&](Backend& backend, const Views& views) { backend.fill(loop_of(views), bits); });
    for (const Dtype from : kBasicDtypes) {
      const Layout layout = long_rows(random, std::min(lanes_of(to), lanes_of(from)));
      compare_stream({aligned(random, to, layout), aligned(random, from, layout)},
                     [](Backend& backend, const Views& views) { backend.copy(loop_of(views)); });
    }
  }
}

TEST_CASE("CUDA: the ends of streamed rows are not left out", "[cuda]") {
  Random random(41);
  const Layout layout = {{33, 2055}, {2064, 1}};
  const std::vector tensors = {aligned(random, Dtype::kInt8, layout),
                               aligned(random, Dtype::kInt8, layout)};
  const std::vector<Work> works = {
      [](Backend& backend, const Views& views) { backend.copy(loop_of(views)); },
      [](Backend& backend, const Views& views) { backend.fill(plan_loop(views[0]), 7); },
      [](Backend& backend, const Views& views) {
        backend.zero_triangle(plan_triangle(views[0], Triangle::kLower, 2030));
      },
      [](Backend& backend, const Views& views) {
        backend.pointwise(Functors::kIndexOf<Negate>, Dtype::kInt8, loop_of(views));
      }};
  for (const Work& work : works) {
    compare_stream(tensors, work);
    CHECK(kernels_of(tensors, work).size() == 2);
  }
}

TEST_CASE("CUDA: streamed triangles match the CPU", "[cuda]") {
  Random random(42);
  for (int round = 0; round < 60; ++round) {
    const Dtype dtype = random.pick(kBasicDtypes);
    const int64_t length = lanes_of(dtype) * random.between(kStreamThreads, 5 * kStreamThreads);
    // The long dimension is that of the columns, of the rows, or of the batch.
    Layout layout = {{2, 3, length}, {3 * length, length, 1}};
    std::swap(layout.sizes[2], layout.sizes[round % 3]);
    std::swap(layout.strides[2], layout.strides[round % 3]);
    const int64_t reach = random.pick(Ints{1, length, length, INT64_MAX / 2});
    const int64_t diagonal = random.between(-reach, reach);
    const Triangle kept = random.one_in(2) ? Triangle::kLower : Triangle::kUpper;
    compare_stream({aligned(random, dtype, layout)}, [&](Backend& backend, const Views& views) {
      backend.zero_triangle(plan_triangle(views[0], kept, diagonal));
    });
  }
}

template <typename F>
void compare_streamed_functor(Random& random, DtypeSet dtypes) {
  for (const Dtype dtype : kBasicDtypes) {
    if (!F::kAccepted.contains(dtype) || !dtypes.contains(dtype)) continue;
    // The second input is a tensor; then it is a number; and then the first is.
    for (int number = 0; number < (F::kArity > 1 ? 3 : 1); ++number) {
      const Layout layout = long_rows(random, lanes_of(dtype));
      std::vector tensors = {aligned(random, F::kPredicate ? Dtype::kBool : dtype, layout)};
      for (int input = 1; input <= F::kArity; ++input) {
        const bool is_number = input == 3 || input == 3 - number;
        const bool is_wider = is_number && is_floating(dtype);
        tensors.push_back(
            aligned(random, is_wider ? Dtype::kFloat32 : dtype, is_number ? Layout() : layout));
      }
      const bool is_in_place = number == 1 && !F::kPredicate;
      CAPTURE(Functors::kIndexOf<F>, number);
      compare_stream(
          tensors,
          [&](Backend& backend, Views views) {
            if (is_in_place) views[1] = views[0];
            backend.pointwise(Functors::kIndexOf<F>, arithmetic_dtype(dtype), loop_of(views));
          },
          !Transcendentals::kContains<F>);
    }
  }
}

template <typename... Members>
void compare_streamed_group(TypeList<Members...> /*group*/, Random& random, DtypeSet dtypes) {
  (compare_streamed_functor<Members>(random, dtypes), ...);
}

TEST_CASE("CUDA: bytes are compared four at once as they are one by one", "[cuda]") {
  int wrong = 0;
  for (uint32_t pair = 0; pair <= UINT16_MAX; ++pair) {
    // Each byte has neighbours that a borrow would spoil.
    const uint32_t a = (pair & 0xFF) << 16 | 0x7F000080;
    const uint32_t b = (pair >> 8) << 16 | 0x8000FF7F;
    const auto agrees = [&]<typename F, typename Byte>(F holds, Byte) {
      uint32_t expected = 0;
      for (const int shift : {0, 8, 16, 24})
        expected |= (holds(static_cast<Byte>(a >> shift), static_cast<Byte>(b >> shift)) ? 1U : 0U)
                    << shift;
      return compare_bytes<F, Byte>(a, b) == expected;
    };
    if (!agrees(Less{}, int8_t{}) || !agrees(GreaterEqual{}, uint8_t{}) ||
        !agrees(NotEqual{}, int8_t{}))
      ++wrong;
  }
  CHECK(wrong == 0);
}

TEST_CASE("CUDA: every streamed functor matches the CPU in every dtype", "[cuda]") {
  Random random(43);
  compare_streamed_group(Arithmetic{}, random, kNumbers);
  compare_streamed_group(Logic{}, random, {Dtype::kBool});
  compare_streamed_group(Comparisons{}, random, kAllDtypes);
  compare_streamed_group(Activations{}, random,
                         {Dtype::kFloat16, Dtype::kBFloat16, Dtype::kFloat32});
}

}  // namespace
}  // namespace tsh::kernels::cuda
