// The CUDA back end's operations that take several launches, or a library.

#include "kernels/common/reduction.h"
#include "kernels/cuda/launch_plan.h"
#include "kernels/cuda/views.h"
#include "tests/unit/kernels/cuda_comparison.h"

namespace tsh::kernels::cuda {
namespace {

using enum Reduction;

constexpr std::array kReductions = {kSum,    kMean,   kProduct, kMax, kMin,
                                    kArgMax, kArgMin, kAny,     kAll};

Dtype any_number(Random& random) {
  return kBasicDtypes[random.between(1, kBasicDtypes.size() - 1)];
}

Ints any_sizes(Random& random, int64_t max_count) {
  return random_sizes(random, random.between(1, 4), max_count);
}

int any_dim(Random& random, const Ints& sizes) {
  return static_cast<int>(random.between(0, std::ssize(sizes) - 1));
}

GuardedTensor tabulated(Random& random, Dtype dtype, const Layout& layout,
                        const std::function<int64_t()>& next) {
  GuardedTensor tensor(random, dtype, layout);
  for_each_index(layout.sizes, [&](const Ints& index) { tensor.set(index, next()); });
  return tensor;
}

// Their sums are exact, and so the same in any order.
GuardedTensor small_numbers(Random& random, Dtype dtype, const Layout& layout) {
  return tabulated(random, dtype, layout, [&] { return random.between(-3, 4); });
}

GuardedTensor terms_for(Random& random, Reduction reduction, Dtype dtype, const Layout& layout) {
  const int64_t rarity = random.between(1, count_of(layout.sizes));
  const auto mostly = [&](int64_t usual, int64_t rare) {
    return tabulated(random, dtype, layout, [&] { return random.one_in(rarity) ? rare : usual; });
  };
  if (reduction == kProduct) return mostly(-1, 2);
  if (reduction == kAny) return mostly(0, 2);
  if (reduction == kAll) return mostly(2, 0);
  if (wants_position(reduction) && random.one_in(2)) return randomized(random, dtype, layout);
  return reduction == kSum || reduction == kMean ? small_numbers(random, dtype, layout)
                                                 : mostly(1, random.between(-9, 9));
}

void compare_reduction(Random& random, Reduction reduction, const Layout& layout,
                       const Ints& kept) {
  const Dtype dtype =
      kBasicDtypes[random.between(reduction == kMean ? 6 : 0, kBasicDtypes.size() - 1)];
  Dtype result = reduction == kAny || reduction == kAll ? Dtype::kBool : dtype;
  const bool widens = (reduction == kSum || reduction == kProduct) && !is_floating(dtype);
  if (widens || wants_position(reduction)) result = Dtype::kInt64;
  CAPTURE(reduction);
  compare(
      {random_output(random, result, kept), terms_for(random, reduction, dtype, layout)},
      [&](Backend& backend, const Views& views) { backend.reduce(reduction, views[0], views[1]); });
}

Ints some_reduced(Random& random, Ints sizes) {
  for (int64_t& size : sizes) size = random.one_in(2) ? 1 : size;
  return sizes;
}

void compare_scan(Random& random, const Layout& layout, int dim) {
  const Dtype dtype = any_number(random);
  compare({random_output(random, dtype, layout.sizes), small_numbers(random, dtype, layout)},
          [&](Backend& backend, const Views& views) {
            backend.cumulative_sum(views[0], views[1], dim);
          });
  // Integers, since long products of floats overflow at a point that depends on their width.
  compare({random_output(random, Dtype::kInt32, layout.sizes),
           small_numbers(random, Dtype::kInt32, layout)},
          [&](Backend& backend, const Views& views) {
            backend.cumulative_product(views[0], views[1], dim);
          });
}

void compare_product(Random& random, Dtype dtype, int64_t count, int64_t rows, int64_t depth,
                     int64_t columns) {
  const auto factor = [&](const Ints& sizes) {
    return small_numbers(random, dtype, random_input_layout(random, sizes));
  };
  compare({GuardedTensor(random, dtype, contiguous_layout({count, rows, columns})),
           factor({count, rows, depth}), factor({count, depth, columns})},
          [&](Backend& backend, const Views& views) {
            if (&backend != &cpu::backend()) return backend.matmul(views[0], views[1], views[2]);
            // Row by row, the CPU needs no OpenBLAS, which a GPU machine may lack.
            for (int64_t i = 0; i < count * rows; ++i) {
              const auto matrix = [&](int operand) {
                return View::of(views[operand]).narrowed(0, i / rows, 1);
              };
              backend.matmul(matrix(0).narrowed(1, i % rows, 1), matrix(1).narrowed(1, i % rows, 1),
                             matrix(2));
            }
          });
}

// Positions along one dimension of a layout: one for each slice, or one for each element.
struct Picks {
  Picks(Random& random, const Layout& layout)
      : strided(layout), offsets(random, Dtype::kInt64, {}) {
    const int dim = any_dim(random, layout.sizes);
    strided.sizes[dim] = random.between(1, 2 * layout.sizes[dim] + 3);
    strided.strides[dim] = 0;
    Ints sizes = random.one_in(2) ? strided.sizes : some_reduced(random, strided.sizes);
    if (!random.one_in(8)) sizes[dim] = strided.sizes[dim];
    offsets = tabulated(random, Dtype::kInt64, contiguous_layout(sizes), [&] {
      return random.between(0, layout.sizes[dim] - 1) * layout.strides[dim];
    });
  }

  StridedView of(const StridedView& whole) const {
    return {whole.data, whole.dtype, strided.sizes, strided.strides};
  }

  Layout strided;
  GuardedTensor offsets;
};

void compare_scatter(Random& random, const Layout& layout, bool overlapping) {
  const Dtype dtype = random.pick(kBasicDtypes);
  const Combine combine =
      random.pick(std::array{Combine::kReplace, Combine::kAdd, Combine::kMultiply});
  const Picks picks(random, layout);
  int64_t extent = 1;
  for (size_t d = 0; d < layout.sizes.size(); ++d)
    extent += (layout.sizes[d] - 1) * layout.strides[d];
  CAPTURE(combine, overlapping);
  compare({randomized(random, dtype, layout), picks.offsets,
           random_input(random, dtype, random.one_in(5) ? Ints{} : picks.strided.sizes)},
          [&](Backend& backend, const Views& views) {
            backend.scatter(picks.of(views[0]), views[1], views[2], combine, {extent, overlapping});
          });
}

// What a kernel returns is stored after its output, to be compared with it.
void store_after(Backend& backend, const StridedView& vector, int64_t number) {
  backend.upload(vector.data + vector.sizes[0] * sizeof number,
                 reinterpret_cast<std::byte*>(&number), sizeof number);
}

TEST_CASE("CUDA: reductions match the CPU", "[cuda][shared memory]") {
  Random random(20);
  for (const Reduction reduction : kReductions) {
    for (int round = 0; round < 40; ++round) {
      const Ints sizes = any_sizes(random, 3000);
      compare_reduction(random, reduction, random_input_layout(random, sizes),
                        some_reduced(random, sizes));
    }
  }
}

TEST_CASE("CUDA: reductions in several parts match the CPU", "[cuda][shared memory]") {
  Random random(21);
  const std::vector<std::pair<Layout, Ints>> cases = {
      {{{33001}, {1}}, {1}},
      {{{2, 32769}, {32769, 1}}, {2, 1}},
      {{{1031, 33}, {33, 1}}, {1, 33}},
      {{{181, 183}, {1, 181}}, {1, 1}},
  };
  for (size_t i = 0; i < 2 * kReductions.size(); ++i) {
    const auto& [layout, kept] = cases[i % cases.size()];
    const StridedView input = {nullptr, Dtype::kInt8, layout.sizes, layout.strides};
    const Layout output = contiguous_layout(kept);
    REQUIRE(plan_teams(plan_reduction(kSum, {nullptr, Dtype::kInt8, kept, output.strides}, input))
                .part_count > 1);
    compare_reduction(random, kReductions[i % kReductions.size()], layout, kept);
  }
}

TEST_CASE("CUDA: sums of contiguous rows and columns match the CPU", "[cuda][shared memory]") {
  Random random(35);
  for (const Dtype dtype : kBasicDtypes) {
    const int64_t pack = kVectorBytes / element_size(dtype);
    // A row of any length and start, and whole packs of columns; each in one part and in several.
    const std::vector<std::pair<Ints, int>> cases = {{{5, 32 * pack + random.between(0, 40)}, 1},
                                                     {{2, 700 * pack + 1}, 1},
                                                     {{1, 16'400 * pack + 3}, 1},
                                                     {{7, 33 * pack}, 0},
                                                     {{2, 67, 32 * pack}, 1}};
    for (const auto& [sizes, dim] : cases) {
      const bool is_row = dim + 1 == std::ssize(sizes);
      const Reduction reduction = is_floating(dtype) && random.one_in(2) ? kMean : kSum;
      Ints kept = sizes;
      kept[dim] = 1;
      GuardedTensor terms(random, dtype, contiguous_layout(sizes), !is_row);
      for_each_index(sizes, [&](const Ints& index) { terms.set(index, random.between(-3, 4)); });
      const std::vector tensors = {
          random_output(random, is_floating(dtype) ? dtype : Dtype::kInt64, kept), terms};
      const auto work = [&](Backend& backend, const Views& views) {
        backend.reduce(reduction, views[0], views[1]);
      };
      compare(tensors, work);
      visit_dtype(dtype, [&]<typename T>(T) {
        CHECK(kernels_of(tensors, work).at(0) ==
              (is_row ? Kernels::kIndexOf<SumRows<T>> : Kernels::kIndexOf<SumColumns<T>>));
      });
    }
  }
}

TEST_CASE("CUDA: reducing nothing matches the CPU", "[cuda]") {
  Random random(22);
  for (const Reduction reduction : {kSum, kMean, kProduct}) {
    compare({random_output(random, Dtype::kFloat16, {3, 1}),
             random_input(random, Dtype::kFloat16, {3, 0})},
            [&](Backend& backend, const Views& views) {
              backend.reduce(reduction, views[0], views[1]);
            });
  }
}

TEST_CASE("CUDA: running sums match the CPU", "[cuda]") {
  Random random(23);
  for (int round = 0; round < 200; ++round) {
    const Ints sizes = any_sizes(random, 4200);
    compare_scan(random, random_input_layout(random, sizes), any_dim(random, sizes));
  }
}

TEST_CASE("CUDA: matrix products match the CPU", "[cuda][by_architecture]") {
  Random random(24);
  for (int round = 0; round < 100; ++round) {
    const Ints sizes = random_sizes(random, 4, 6000);
    compare_product(random, any_number(random), sizes[0], sizes[1], round % 25 == 0 ? 0 : sizes[2],
                    sizes[3]);
  }
  // These are large enough for cuBLAS.
  for (int round = 0; round < 40; ++round) {
    const Dtype dtype = kBasicDtypes[random.between(6, 9)];
    compare_product(random, dtype, random.between(1, 2), random.between(50, 53), 54,
                    random.between(50, 53));
  }
  compare_product(random, Dtype::kFloat32, 1, 1, 363, 364);
  compare_product(random, Dtype::kFloat64, 1, 364, 363, 1);
  compare_product(random, Dtype::kFloat16, 1, 363, 1, 364);
}

TEST_CASE("CUDA: a batch of more than 65,535 products is whole", "[cuda]") {
  Random random(34);
  compare_product(random, Dtype::kFloat32, 65'540, 1, 3, 1);
}

TEST_CASE("CUDA: cuBLAS gets a transposed or repeated factor as it lies", "[cuda]") {
  FakeDriver driver;
  const Ints sizes = {3, 64, 64};
  const auto matrices = [&](const Ints& strides) {
    return StridedView{nullptr, Dtype::kFloat32, sizes, strides};
  };
  make_backend(driver)->matmul(matrices({4096, 64, 1}), matrices({5000, 1, 70}),
                               matrices({0, 64, 1}));
  REQUIRE(driver.products.size() == 1);
  const auto facts = [](const Gemm::Factor& f) { return Ints{f.transposed, f.pitch, f.stride}; };
  CHECK(facts(driver.products[0].left) == Ints{0, 64, 0});
  CHECK(facts(driver.products[0].right) == Ints{1, 70, 5000});
  CHECK(driver.launches.empty());
}

TEST_CASE("CUDA: offsets and their check match the CPU", "[cuda]") {
  Random random(25);
  for (int round = 0; round < 100; ++round) {
    const int64_t count = random_sizes(random, 1, 600)[0];
    const IndexedDimension dim = {random.between(1, 9), random.between(0, 99), random.one_in(2)};
    const auto index = [&] {
      if (random.one_in(2 * count)) return random.pick(Ints{dim.least() - 1, dim.size, INT64_MIN});
      return random.between(dim.least(), dim.size - 1);
    };
    compare({small_numbers(random, Dtype::kInt64, contiguous_layout({count})),
             tabulated(random, Dtype::kInt64, random_input_layout(random, {count}), index)},
            [&](Backend& backend, const Views& views) {
              store_after(backend, views[0], backend.add_offsets(views[0], views[1], dim) ? 1 : 0);
            });
  }
}

TEST_CASE("CUDA: gathering matches the CPU", "[cuda]") {
  Random random(26);
  for (int round = 0; round < 200; ++round) {
    const Dtype dtype = random.pick(kBasicDtypes);
    const Layout layout = random_input_layout(random, any_sizes(random, 600));
    const Picks picks(random, layout);
    compare({random_output(random, dtype, picks.strided.sizes), randomized(random, dtype, layout),
             picks.offsets},
            [&](Backend& backend, const Views& views) {
              backend.gather(views[0], picks.of(views[1]), views[2]);
            });
  }
}

TEST_CASE("CUDA: scattering matches the CPU bit for bit, however indices repeat", "[cuda]") {
  Random random(27);
  for (int round = 0; round < 300; ++round) {
    const Ints sizes = any_sizes(random, 600);
    const bool overlapping = random.one_in(5);
    compare_scatter(random,
                    (overlapping ? random_overlapping_layout : random_output_layout)(random, sizes),
                    overlapping);
  }
}

TEST_CASE("CUDA: listing true elements matches the CPU", "[cuda][by_architecture]") {
  Random random(28);
  for (int round = 0; round < 60; ++round) {
    const Ints sizes = any_sizes(random, 2100);
    GuardedTensor mask(random, Dtype::kBool, contiguous_layout(sizes));
    int64_t count = 0;
    for_each_index(sizes, [&](const Ints& index) {
      const bool set = count == 0 || random.one_in(3);
      *mask.at(index) = static_cast<std::byte>(set ? random.between(1, 255) : 0);
      count += set ? 1 : 0;
    });
    compare({random_output(random, Dtype::kInt64, {count, std::ssize(sizes)}), mask},
            [](Backend& backend, const Views& views) { backend.list_true(views[0], views[1]); });
  }
}

TEST_CASE("CUDA: sorting matches the CPU", "[cuda][by_architecture]") {
  Random random(29);
  for (int round = 0; round < 150; ++round) {
    const Ints sizes = any_sizes(random, 2100);
    const int dim = any_dim(random, sizes);
    const bool descending = random.one_in(2);
    Ints wanted = sizes;
    if (random.one_in(3)) wanted[dim] = random.between(1, sizes[dim]);
    compare({random_output(random, Dtype::kInt64, wanted),
             random_input(random, random.pick(kBasicDtypes), sizes)},
            [&](Backend& backend, const Views& views) {
              backend.sort_positions(views[0], views[1], dim, {descending, SortMethod::kStable});
            });
  }
}

TEST_CASE("CUDA: grouping entries matches the CPU", "[cuda]") {
  Random random(30);
  for (int round = 0; round < 120; ++round) {
    const int64_t count = random_sizes(random, 1, 1100)[0];
    const int64_t split = random.between(0, count);
    const bool merges = round % 3 != 0;
    const bool ascends = round % 3 == 1;
    const int64_t limit = ascends ? 3 * count + 1 : random.pick(Ints{1, 7, 256, 257, INT64_MAX});
    int64_t made = 0;
    int64_t last = 0;
    const auto key = [&] {
      if (made++ == split) last = 0;
      return ascends ? last += random.between(1, 3) : random.between(0, limit - 1);
    };
    compare({GuardedTensor(random, Dtype::kInt64, contiguous_layout({2 * count})),
             tabulated(random, Dtype::kInt64, contiguous_layout({count}), key)},
            [&](Backend& backend, const Views& views) {
              const std::span both(reinterpret_cast<int64_t*>(views[0].data), 2 * count);
              const Grouping grouping = {both.first(count), both.last(count)};
              const IntSpan keys(reinterpret_cast<int64_t*>(views[1].data), count);
              store_after(backend, views[0],
                          merges ? backend.group_by_merging(keys, limit, split, grouping)
                                 : backend.group_by_sorting(keys, limit, grouping));
            });
  }
}

TEST_CASE("CUDA: operations cover more dimensions than one launch takes", "[cuda]") {
  Random random(31);
  const Layout layout = unmergeable_layout();
  compare_reduction(random, kArgMax, layout, some_reduced(random, layout.sizes));
  compare_scan(random, layout, 3);
  compare_scatter(random, layout, false);
}

TEST_CASE("CUDA: a scan carries its sums from one launch to the next", "[cuda]") {
  Random random(33);
  Ints sizes(kMaxLaunchRank + 1, 2);
  sizes[0] = 33;
  const Ints unmergeable(sizes.size(), 1);
  compare({GuardedTensor(random, Dtype::kInt8, contiguous_layout(sizes)),
           small_numbers(random, Dtype::kInt8, contiguous_layout({64}))},
          [&](Backend& backend, const Views& views) {
            backend.cumulative_sum(views[0], {views[1].data, Dtype::kInt8, sizes, unmergeable}, 0);
          });
}

TEST_CASE("CUDA: many lines are scanned whole", "[cuda]") {
  Random random(32);
  const Layout output = contiguous_layout({33, int64_t{1} << 16});
  compare({GuardedTensor(random, Dtype::kInt8, output),
           small_numbers(random, Dtype::kInt8, contiguous_layout({33, 1}))},
          [&](Backend& backend, const Views& views) {
            backend.cumulative_sum(views[0],
                                   {views[1].data, Dtype::kInt8, output.sizes, Ints{1, 0}}, 0);
          });
}

// No test can afford such tensors, so this follows the plans without touching memory.
TEST_CASE("CUDA: operations on more than 2^32 elements are planned whole", "[cuda]") {
  const int64_t count = (int64_t{1} << 32) + 5;
  const Ints sizes = {count};
  const Ints one = {1};
  const StridedView mask = {nullptr, Dtype::kBool, sizes, one};

  const TeamWalk walk =
      plan_teams(plan_reduction(kArgMax, {nullptr, Dtype::kInt64, one, one}, mask));
  const Packs last = walk.terms.locate<kBatchLanes>(walk.terms.pack_count - 1, nullptr);
  CHECK(last.offset(reducing::kInput, last.count - 1) == count - 1);
  CHECK(last.offset(reducing::kPosition, last.count - 1) == count - 1);

  FakeDriver driver;
  make_backend(driver)->list_true({nullptr, Dtype::kInt64, Ints{1, 1}, Ints{1, 1}}, mask);
  REQUIRE(driver.selections.size() == 5);
  CHECK(driver.selections.back() == std::pair{count - 5, count});
}

}  // namespace
}  // namespace tsh::kernels::cuda
