// The CUDA back end's elementwise kernels, its plans, its errors and the host driver itself.

#include <dlfcn.h>

#include "kernels/common/functors.h"
#include "kernels/common/sequence.h"
#include "kernels/cuda/launch_plan.h"
#include "tests/unit/kernels/cuda_comparison.h"

namespace tsh::kernels::cuda {
namespace {

LoopPlan plan_of(const Views& views) { return plan_loop(views[0], std::span(views).subspan(1)); }

void copy(Backend& backend, const Views& views) { backend.copy(plan_of(views)); }

// Often laid out like the output, as vector accesses need all operands to agree.
GuardedTensor input_for(Random& random, Dtype dtype, const Layout& output) {
  if (random.one_in(8)) return randomized(random, dtype, {});
  return randomized(random, dtype,
                    random.one_in(2) ? output : random_input_layout(random, output.sizes));
}

struct FunctorFacts {
  int arity;
  DtypeSet accepted;
  bool predicate;
  bool transcendental;
};

template <typename... F>
std::vector<FunctorFacts> facts_of(TypeList<F...> /*list*/) {
  return {{F::kArity, F::kAccepted, F::kPredicate, Transcendentals::kContains<F>}...};
}

// The host driver, with a bug planted in each launch of one kernel.
template <typename Kernel>
struct PlantedBug final : Driver {
  using Bug = void (*)(Kernel&, Geometry&);

  explicit PlantedBug(Bug planted) : bug(planted) {}

  Status launch(int index, Geometry geometry, const void* parameters) override {
    if (index != Kernels::kIndexOf<Kernel>) return host.launch(index, geometry, parameters);
    Kernel kernel = *static_cast<const Kernel*>(parameters);
    bug(kernel, geometry);
    return host.launch(index, geometry, &kernel);
  }

  // clang-format off
  Status start(void (*say)(int, int)) override { return host.start(say); }
  Status allocate(std::byte*& d, size_t n, Contents c) override { return host.allocate(d, n, c); }
  Status deallocate(std::byte* d) override { return host.deallocate(d); }
  Status upload(std::byte* d, const std::byte* h, size_t n) override { return host.upload(d, h, n); }
  Status download(std::byte* h, const std::byte* d, size_t n) override { return host.download(h, d, n); }
  Status poll() override { return host.poll(); }
  Status release_cached_memory() override { return host.release_cached_memory(); }
  Status multiply(const Gemm&) override { return {Status::kFailed}; }
  Status sort(Pairs&, int, int) override { return {Status::kFailed}; }
  Status select(std::byte*, std::byte*, const std::byte*, int64_t, int64_t) override { return {Status::kFailed}; }
  // clang-format on

  Bug bug;
  Driver& host = *reinterpret_cast<decltype(&tensorsh_cuda_driver)>(
      dlsym(dlopen(host_driver_path().c_str(), RTLD_NOW), "tensorsh_cuda_driver"))();
};

template <typename Kernel>
std::string difference_with(typename PlantedBug<Kernel>::Bug bug,
                            const std::vector<GuardedTensor>& tensors, const Work& work) {
  PlantedBug<Kernel> driver(bug);
  return run_on(*make_backend(driver), tensors, work)
      .difference_from(run_on(cpu::backend(), tensors, work));
}

bool fails_with(std::string_view start, const std::function<void()>& action) {
  try {
    action();
  } catch (const BackendError& error) {
    const std::string_view message = error.what();
    return message.starts_with(start) && message.find('\n') != std::string_view::npos;
  }
  return false;
}

TEST_CASE("CUDA: a divider agrees with division", "[cuda]") {
  Random random(1);
  const auto any_width = [&] {
    return static_cast<int64_t>(random.bits() >> random.between(1, 63));
  };
  Ints divisors = {3, 5, 7, 641, 6700417, INT64_MAX};
  for (int bit = 1; bit < 63; ++bit) {
    for (const int step : {-1, 0, 1}) divisors.push_back((int64_t{1} << bit) + step);
  }
  for (int i = 0; i < 500; ++i) divisors.push_back(std::max<int64_t>(any_width(), 1));

  for (const int64_t divisor : divisors) {
    const int64_t last_multiple = INT64_MAX / divisor * divisor;
    Ints dividends = {0, divisor - 1, divisor, last_multiple - 1, last_multiple, INT64_MAX};
    for (int i = 0; i < 100; ++i) dividends.push_back(any_width());
    CAPTURE(divisor);
    REQUIRE(std::all_of(dividends.begin(), dividends.end(), [&](int64_t dividend) {
      const auto [quotient, remainder] = Divider(divisor).divide(dividend);
      return quotient == dividend / divisor && remainder == dividend % divisor;
    }));
  }
}

TEST_CASE("CUDA: fill matches the CPU", "[cuda]") {
  Random random(2);
  for (int round = 0; round < 400; ++round) {
    Layout layout = any_output(random, 6000);
    if (random.one_in(8)) layout = random_overlapping_layout(random, layout.sizes);
    std::vector tensors = {GuardedTensor(random, random.pick(kBasicDtypes), layout)};
    if (random.one_in(2)) tensors.push_back(input_for(random, Dtype::kBool, layout));
    const uint64_t bits = random.bits();
    compare(tensors,
            [&](Backend& backend, const Views& views) { backend.fill(plan_of(views), bits); });
  }
}

TEST_CASE("CUDA: copies and casts match the CPU", "[cuda][by_architecture]") {
  Random random(3);
  for (const Dtype to : kBasicDtypes) {
    for (const Dtype from : kBasicDtypes) {
      for (int round = 0; round < (to == from ? 40 : 6); ++round) {
        const Layout layout = any_output(random, to == from ? 6000 : 1000);
        compare({GuardedTensor(random, to, layout), input_for(random, from, layout)}, copy);
      }
    }
  }
}

TEST_CASE("CUDA: transposing copies match the CPU at the edges of tiles", "[cuda][shared memory]") {
  Random random(4);
  const Ints edges = {16, 17, 63, 64, 65, 129};
  for (int round = 0; round < 80; ++round) {
    const Ints sizes = {random.between(1, 2), random.pick(edges), random.pick(edges)};
    const int64_t step = random.pick(Ints{1, 1, -1, 2});
    const Layout transposed = {sizes, {2 * sizes[1] * sizes[2], step, sizes[1] * step}};
    const Dtype dtype = random.pick(kBasicDtypes);
    compare({random_output(random, dtype, sizes), randomized(random, dtype, transposed)}, copy);
  }
}

TEST_CASE("CUDA: the last write of a sequential copy wins", "[cuda]") {
  Random random(5);
  for (int round = 0; round < 150; ++round) {
    const Layout layout = random_overlapping_layout(random, any_output(random, 600).sizes);
    const Dtype to = random.pick(kBasicDtypes);
    const Dtype from = random.one_in(2) ? to : random.pick(kBasicDtypes);
    compare({GuardedTensor(random, to, layout), random_input(random, from, layout.sizes)},
            [](Backend& backend, const Views& views) {
              backend.copy(plan_sequential_loop(views[0], views[1]));
            });
  }
}

TEST_CASE("CUDA: zeroing a triangle matches the CPU", "[cuda]") {
  Random random(6);
  for (int round = 0; round < 400; ++round) {
    Layout layout = any_output(random, 6000, 2);
    if (random.one_in(8)) layout = random_overlapping_layout(random, layout.sizes);
    if (round == 0) layout = unmergeable_layout();
    const Triangle kept = random.one_in(2) ? Triangle::kLower : Triangle::kUpper;
    const int64_t reach = round == 0 ? 0 : random.pick(Ints{2, 2, 40, INT64_MAX / 2});
    const int64_t diagonal = random.between(-reach, reach);
    compare({GuardedTensor(random, random.pick(kBasicDtypes), layout)},
            [&](Backend& backend, const Views& views) {
              backend.zero_triangle(plan_triangle(views[0], kept, diagonal));
            });
  }
}

TEST_CASE("CUDA: every functor matches the CPU in every dtype", "[cuda]") {
  Random random(7);
  const std::vector<FunctorFacts> functors = facts_of(Functors{});
  for (int functor = 0; functor < Functors::kSize; ++functor) {
    const FunctorFacts& facts = functors[functor];
    for (const Dtype dtype : kBasicDtypes) {
      if (!facts.accepted.contains(dtype)) continue;
      const bool exact = !facts.transcendental || !is_floating(dtype);
      for (int round = 0; round < 4; ++round) {
        // The first round is plain and long enough to meet every kind of value.
        const Layout layout = round == 0 ? contiguous_layout({300}) : any_output(random, 1100);
        const auto usually = [&](Dtype usual) {
          return round > 0 && random.one_in(4) ? random.pick(kBasicDtypes) : usual;
        };
        const Dtype result = facts.predicate ? Dtype::kBool : dtype;
        const bool in_place = round == 1;
        std::vector tensors = {randomized(random, exact ? usually(result) : result, layout)};
        for (int i = 0; i < facts.arity; ++i) {
          tensors.push_back(round == 0 ? randomized(random, dtype, layout)
                                       : input_for(random, usually(dtype), layout));
        }
        const auto work = [&](Backend& backend, Views views) {
          if (in_place) views[1] = views[0];
          // NVIDIA bounds the error of lgamma only away from its zeros, which are negative.
          if (functor == Functors::kIndexOf<Lgamma>) {
            backend.pointwise(Functors::kIndexOf<Abs>, arithmetic_dtype(dtype), plan_of(views));
            views[1] = views[0];
          }
          backend.pointwise(functor, arithmetic_dtype(dtype), plan_of(views));
        };
        CAPTURE(functor, name_of(dtype), round);
        compare(tensors, work, exact);
      }
    }
  }
}

TEST_CASE("CUDA: a loop of more dimensions than one launch takes is covered", "[cuda]") {
  Random random(8);
  const Layout layout = unmergeable_layout();
  compare({GuardedTensor(random, Dtype::kInt16, layout),
           randomized(random, Dtype::kInt16, contiguous_layout(layout.sizes))},
          copy);
}

TEST_CASE("CUDA: sequences match the CPU", "[cuda]") {
  Random random(9);
  for (int round = 0; round < 150; ++round) {
    const Dtype dtype = kBasicDtypes[random.between(1, kBasicDtypes.size() - 1)];
    const int64_t count = 1 + random_sizes(random, 1, 2100)[0];
    const auto real = [&] { return static_cast<double>(random.between(0, 9999)) / 97; };
    Sequence sequence = {CountedIntegers{random.between(-999, 999), random.between(-9, 9)}};
    if (is_floating(dtype)) sequence = {CountedReals{count, -real(), real()}};
    if (random.one_in(2)) sequence = {EvenlySpaced(dtype, count, real(), real())};
    compare({GuardedTensor(random, dtype, contiguous_layout({count}))},
            [&](Backend& backend, const Views& views) {
              backend.tabulate(views[0].data, dtype, count, sequence);
            });
  }
}

TEST_CASE("CUDA: the comparison catches planted bugs", "[cuda]") {
  Random random(10);
  using Kernel = Copy<uint32_t>;
  const Layout padded = {{5, 67}, {70, 1}};
  const std::vector tensors = {GuardedTensor(random, Dtype::kInt32, padded),
                               randomized(random, Dtype::kInt32, {padded.sizes, {67, 1}})};
  CHECK(difference_with<Kernel>([](Kernel&, Geometry&) {}, tensors, copy) == "");

  SECTION("a row that is one element too long stores to a guard byte") {
    const auto bug = [](Kernel& kernel, Geometry&) { ++kernel.walk.row_size; };
    CHECK(difference_with<Kernel>(bug, tensors, copy).ends_with("at offset 67"));
  }
  SECTION("the output's stride is used for the input") {
    const auto bug = [](Kernel& kernel, Geometry&) { kernel.walk.rows.dims[0].strides[1] = 280; };
    CHECK(difference_with<Kernel>(bug, tensors, copy).ends_with("at offset 70"));
  }
  SECTION("stores to one element race, which threads that ran in order would hide") {
    const std::vector racing = {GuardedTensor(random, Dtype::kInt32, {{5, 40}, {1, 1}}),
                                randomized(random, Dtype::kInt32, contiguous_layout({5, 40}))};
    const auto bug = [](Kernel&, Geometry& geometry) { geometry.threads = kBlockThreads; };
    CHECK(difference_with<Kernel>(bug, racing, [](Backend& backend, const Views& views) {
            backend.copy(plan_sequential_loop(views[0], views[1]));
          }) != "");
  }
}

// No test can afford such tensors, so this follows the walks without touching memory.
TEST_CASE("CUDA: positions past 2^32 are located exactly", "[cuda]") {
  const Ints sizes = {3, (int64_t{1} << 20) + 1, (int64_t{1} << 21) + 3};
  const Layout output = contiguous_layout(sizes);
  const Ints transposed = {sizes[1] * sizes[2], 1, sizes[1]};
  const int64_t last = count_of(sizes) - 1;
  const StridedView whole = {nullptr, Dtype::kUInt8, sizes, output.strides};

  const LoopPlan flat = plan_loop(whole);
  const PackWalk packs = plan_packs(flat, 16);
  const Packs last_pack = packs.locate<16>(packs.pack_count - 1, nullptr);
  CHECK(last_pack.offsets[0] + last_pack.count - 1 == last);
  CHECK(pack_geometry(flat, packs).blocks * kBlockThreads >= packs.pack_count);

  const LoopPlan turned = plan_of({whole, {nullptr, Dtype::kUInt8, sizes, transposed}});
  const TileWalk tiles = plan_tiles(turned, transposed_dimension(turned));
  const TileWalk::Tile last_tile = tiles.locate(tiles.tile_count - 1);
  CHECK(last_tile.sizes == std::array{3, 1});
  CHECK(last_tile.corner == Offsets{last - 2, last - 2 * sizes[1]});
}

TEST_CASE("CUDA: launches suit the layout", "[cuda]") {
  FakeDriver driver;
  const auto backend = make_backend(driver);
  const auto matrix = [sizes = Ints{128, 256}](const Ints& strides) {
    return StridedView{nullptr, Dtype::kFloat32, sizes, strides};
  };
  copy(*backend, {matrix({256, 1}), matrix({256, 1})});
  copy(*backend, {matrix({256, 1}), matrix({1, 128})});
  backend->fill(plan_loop(matrix({0, 0})), 0);
  CHECK(driver.launches == decltype(driver.launches){
                               {Kernels::kIndexOf<StreamCopy>, 16},
                               {Kernels::kIndexOf<TransposingCopy<uint32_t>>, 8},
                               {Kernels::kIndexOf<Fill<uint32_t>>, 1},
                           });
}

TEST_CASE("CUDA: memory comes zeroed on request, and running out is survived", "[cuda]") {
  for (const auto& [name, device] : devices()) {
    CHECK(device->allocate(size_t{1} << 50, Contents::kAnything) == nullptr);
    std::vector<std::byte> bytes(1000, std::byte{1});
    std::byte* block = device->allocate(bytes.size(), Contents::kZeros);
    device->download(bytes.data(), block, bytes.size());
    device->deallocate(block, bytes.size());
    device->synchronize();
    CHECK(bytes == std::vector<std::byte>(1000));
  }
}

TEST_CASE("CUDA: each failure has its own message and a way out", "[cuda]") {
  FakeDriver driver;
  const auto start_fails = [&](Status::Code code, std::string_view message) {
    driver.status = {code, "the details"};
    return fails_with(message, [&] { make_backend(driver); });
  };
  CHECK(start_fails(Status::kNoDriver, "no NVIDIA driver is installed"));
  CHECK(start_fails(Status::kDriverTooOld, "the NVIDIA driver is too old"));
  CHECK(start_fails(Status::kDriverMismatch, "the parts of the NVIDIA driver do not match"));
  CHECK(start_fails(Status::kNoCompiler, "the NVIDIA driver must compile"));
  CHECK(start_fails(Status::kGpuBusy, "the GPU is busy"));
  CHECK(start_fails(Status::kNoGpu, "the NVIDIA driver finds no GPU"));
  CHECK(start_fails(Status::kGpuTooOld, "the GPU is too old"));
  CHECK(start_fails(Status::kNoCublas, "a matrix product of this size needs cuBLAS"));
  CHECK(start_fails(Status::kOutOfMemory, "the GPU is out of memory"));
  CHECK(start_fails(Status::kFailed, "CUDA failed: the details"));
  CHECK(fails_with("cannot load the CUDA module", [] { load_cuda_backend("no_such_module.so"); }));

  driver.status = {};
  const auto backend = make_backend(driver);
  std::byte* block = backend->allocate(1, Contents::kAnything);
  driver.status = {Status::kFailed, "while freeing"};
  backend->deallocate(block, 1);
  driver.status = {};
  CHECK(fails_with("CUDA failed: while freeing", [&] { backend->synchronize(); }));
  CHECK_NOTHROW(backend->synchronize());
}

TEST_CASE("CUDA: the host driver refuses addresses outside device memory", "[cuda]") {
  Backend& backend = host_driver();
  std::array<std::byte, 9> host{};
  std::byte* block = backend.allocate(8, Contents::kZeros);
  const auto fill = [&](std::byte* data) {
    backend.fill(plan_loop({data, Dtype::kUInt8, {}, {}}), 0);
  };
  CHECK_NOTHROW(fill(block));
  CHECK_THROWS_AS(fill(host.data()), BackendError);
  CHECK_THROWS_AS(backend.upload(block, host.data(), host.size()), BackendError);
  backend.deallocate(block, 8);
  CHECK_THROWS_AS(fill(block), BackendError);
}

}  // namespace
}  // namespace tsh::kernels::cuda
