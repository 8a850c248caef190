// Compares the CUDA kernels with the CPU's: through the host driver, and on a GPU if there is one.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/common/cuda_module.h"
#include "kernels/common/functors.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/kernel_list.h"
#include "kernels/cuda/launch_plan.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/random_layout.h"

namespace tsh::kernels::cuda {
namespace {

using namespace testing;
using Views = std::vector<StridedView>;
using Work = std::function<void(Backend&, const Views&)>;

Backend& host_driver() {
  static const auto backend = load_cuda_backend(
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libtensorsh_cuda_host.so"));
  return *backend;
}

// The GPU has no test case of its own, which Catch2 2 would count as passed where there is none.
std::vector<Backend*> devices() {
  static const auto gpu = []() -> std::unique_ptr<Backend> {
    try {
      auto backend = load_cuda_backend(installed_cuda_module());
      fmt::print("The CUDA comparisons also run on the GPU.\n");
      return backend;
    } catch (const BackendError& error) {
      const std::string_view message = error.what();
      fmt::print("SKIPPED on a real GPU: {}\n", message.substr(0, message.find('\n')));
      return nullptr;
    }
  }();
  if (gpu == nullptr) return {&host_driver()};
  return {&host_driver(), gpu.get()};
}

// Returns the output, which is tensors[0]. An input without dimensions is a host scalar.
GuardedTensor run_on(Backend& backend, std::vector<GuardedTensor> tensors, const Work& work) {
  Views views;
  std::vector<std::pair<std::byte*, size_t>> blocks;
  for (GuardedTensor& tensor : tensors) {
    if (!views.empty() && tensor.sizes().empty()) {
      views.push_back(tensor.view());
      views.back().host_scalar = true;
      continue;
    }
    const size_t bytes = tensor.buffer().size();
    std::byte* block = backend.allocate(bytes, Contents::kAnything);
    backend.upload(block, tensor.buffer().data(), bytes);
    blocks.emplace_back(block, bytes);
    views.push_back(tensor.view_in(block));
  }
  work(backend, views);
  backend.download(tensors[0].buffer().data(), blocks[0].first, blocks[0].second);
  for (const auto& [block, bytes] : blocks) backend.deallocate(block, bytes);
  return std::move(tensors[0]);
}

// Replaces each element of `actual` that is within two units in the last place of the expected one.
void forgive_rounding(GuardedTensor& actual, GuardedTensor& expected) {
  const int64_t width = element_size(actual.dtype());
  for_each_index(actual.sizes(), [&](const Ints& index) {
    uint64_t ours = 0;
    uint64_t theirs = 0;
    std::memcpy(&ours, actual.at(index), width);
    std::memcpy(&theirs, expected.at(index), width);
    if (std::max(ours, theirs) - std::min(ours, theirs) > 2) return;
    std::memcpy(actual.at(index), &theirs, width);
  });
}

void compare(const std::vector<GuardedTensor>& tensors, const Work& work, bool exact = true) {
  GuardedTensor expected = run_on(cpu::backend(), tensors, work);
  for (Backend* device : devices()) {
    GuardedTensor actual = run_on(*device, tensors, work);
    if (!exact) forgive_rounding(actual, expected);
    std::string operands = device == &host_driver() ? "host driver" : "GPU";
    for (const GuardedTensor& tensor : tensors) operands += "\n" + tensor.describe();
    INFO(operands);
    REQUIRE(actual.difference_from(expected) == "");
  }
}

LoopPlan plan_of(const Views& views) { return plan_loop(views[0], std::span(views).subspan(1)); }

void copy(Backend& backend, const Views& views) { backend.copy(plan_of(views)); }

GuardedTensor randomized(Random& random, Dtype dtype, const Layout& layout) {
  GuardedTensor tensor(random, dtype, layout);
  tensor.randomize(random);
  return tensor;
}

Layout any_output(Random& random, int64_t max_count, int64_t min_rank = 0) {
  return random_output_layout(random, random_sizes(random, random.between(min_rank, 4), max_count));
}

// Often laid out like the output, as vector accesses need all operands to agree.
GuardedTensor input_for(Random& random, Dtype dtype, const Layout& output) {
  if (random.one_in(8)) return randomized(random, dtype, {});
  return randomized(random, dtype,
                    random.one_in(2) ? output : random_input_layout(random, output.sizes));
}

// More dimensions than one launch takes, none of which merge.
Layout unmergeable_layout() {
  Layout layout = {Ints(kMaxLaunchRank + 2, 2), Ints(kMaxLaunchRank + 2, 1)};
  for (size_t d = 1; d < layout.sizes.size(); ++d)
    layout.strides[d] = 2 * layout.strides[d - 1] + 1;
  return layout;
}

struct FunctorFacts {
  int arity;
  DtypeSet accepted;
  bool predicate;
  bool transcendental;
};

template <typename F, typename... Others>
constexpr bool kIsOneOf = (std::is_same_v<F, Others> || ...);

template <typename... F>
std::vector<FunctorFacts> facts_of(TypeList<F...> /*list*/) {
  return {{F::kArity, F::kAccepted, F::kPredicate,
           kIsOneOf<F, Exp, Log, Sin, Cos, Tanh, Sigmoid, Power>}...};
}

// Answers every call with one status, and records the launches.
struct FakeDriver final : Driver {
  Status start() override { return status; }
  Status allocate(std::byte*&, size_t, Contents) override { return status; }
  Status deallocate(std::byte*) override { return status; }
  Status upload(std::byte*, const std::byte*, size_t) override { return status; }
  Status download(std::byte*, const std::byte*, size_t) override { return status; }
  Status synchronize() override { return status; }
  Status launch(int kernel, Geometry geometry, const void*) override {
    launches.emplace_back(kernel, geometry.blocks);
    return status;
  }

  Status status;
  std::vector<std::pair<int, int64_t>> launches;
};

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
    std::vector tensors = {GuardedTensor(random, random.pick(kDtypes), layout)};
    if (random.one_in(2)) tensors.push_back(input_for(random, Dtype::kBool, layout));
    const uint64_t bits = random.bits();
    compare(tensors,
            [&](Backend& backend, const Views& views) { backend.fill(plan_of(views), bits); });
  }
}

TEST_CASE("CUDA: copies and casts match the CPU", "[cuda]") {
  Random random(3);
  for (const Dtype to : kDtypes) {
    for (const Dtype from : kDtypes) {
      for (int round = 0; round < (to == from ? 40 : 6); ++round) {
        const Layout layout = any_output(random, to == from ? 6000 : 1000);
        compare({GuardedTensor(random, to, layout), input_for(random, from, layout)}, copy);
      }
    }
  }
}

TEST_CASE("CUDA: transposing copies match the CPU at the edges of tiles", "[cuda]") {
  Random random(4);
  const Ints edges = {16, 17, 63, 64, 65, 129};
  for (int round = 0; round < 80; ++round) {
    const Ints sizes = {random.between(1, 2), random.pick(edges), random.pick(edges)};
    const int64_t step = random.pick(Ints{1, 1, -1, 2});
    const Layout transposed = {sizes, {2 * sizes[1] * sizes[2], step, sizes[1] * step}};
    const Dtype dtype = random.pick(kDtypes);
    compare({random_output(random, dtype, sizes), randomized(random, dtype, transposed)}, copy);
  }
}

TEST_CASE("CUDA: the last write of a sequential copy wins", "[cuda]") {
  Random random(5);
  for (int round = 0; round < 150; ++round) {
    const Layout layout = random_overlapping_layout(random, any_output(random, 600).sizes);
    const Dtype to = random.pick(kDtypes);
    const Dtype from = random.one_in(2) ? to : random.pick(kDtypes);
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
    compare({GuardedTensor(random, random.pick(kDtypes), layout)},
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
    for (const Dtype dtype : kDtypes) {
      if (!facts.accepted.contains(dtype)) continue;
      const bool exact = !facts.transcendental || !is_floating(dtype);
      for (int round = 0; round < 4; ++round) {
        // The first round is plain and long enough to meet every kind of value.
        const Layout layout = round == 0 ? contiguous_layout({300}) : any_output(random, 1100);
        const auto usually = [&](Dtype usual) {
          return round > 0 && random.one_in(4) ? random.pick(kDtypes) : usual;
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
                               {Kernels::kIndexOf<Copy<uint32_t>>, 32},
                               {Kernels::kIndexOf<TransposingCopy<uint32_t>>, 8},
                               {Kernels::kIndexOf<Fill<uint32_t>>, 1},
                           });
}

TEST_CASE("CUDA: memory comes zeroed on request, and running out is survived", "[cuda]") {
  for (Backend* device : devices()) {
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
  CHECK(start_fails(Status::kNoGpu, "the NVIDIA driver finds no GPU"));
  CHECK(start_fails(Status::kGpuTooOld, "the GPU is too old"));
  CHECK(start_fails(Status::kOutOfMemory, "the GPU is out of memory"));
  CHECK(start_fails(Status::kFailed, "CUDA failed: the details"));
  CHECK(fails_with("cannot load the CUDA module", [] { load_cuda_backend("no_such_module.so"); }));

  driver.status = {};
  const auto backend = make_backend(driver);
  driver.status = {Status::kFailed, "while freeing"};
  backend->deallocate(nullptr, 1);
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
