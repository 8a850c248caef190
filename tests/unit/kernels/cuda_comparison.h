#pragma once

// Compares the CUDA kernels with the CPU's: through the host driver, and on a GPU if there is one.
// If TENSORSH_CUDA_MODULE names a module, such as the PTX stand-in, they run through that alone.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/common/cuda_module.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/kernel_list.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/random_layout.h"

namespace tsh::kernels::cuda {

using namespace testing;
using Views = std::vector<StridedView>;
using Work = std::function<void(Backend&, const Views&)>;

inline std::string host_driver_path() {
  return std::filesystem::read_symlink("/proc/self/exe")
      .replace_filename("libtensorsh_cuda_host.so");
}

inline Backend& host_driver() {
  static const auto backend = load_cuda_backend(host_driver_path());
  return *backend;
}

struct TestedDevice {
  std::string name;
  Backend* backend;
};

// The GPU has no test case of its own, which Catch2 2 would count as passed where there is none.
inline const std::vector<TestedDevice>& devices() {
  static std::unique_ptr<Backend> loaded;
  static const auto all = []() -> std::vector<TestedDevice> {
    if (const char* named = std::getenv("TENSORSH_CUDA_MODULE"); named != nullptr && *named != '\0')
      return {{named, (loaded = load_cuda_backend(named)).get()}};
    try {
      loaded = load_cuda_backend(installed_cuda_module());
      fmt::print("The CUDA comparisons also run on the GPU.\n");
      return {{"host driver", &host_driver()}, {"GPU", loaded.get()}};
    } catch (const BackendError& error) {
      const std::string_view message = error.what();
      fmt::print("SKIPPED on a real GPU: {}\n", message.substr(0, message.find('\n')));
      return {{"host driver", &host_driver()}};
    }
  }();
  return all;
}

// Returns the output, which is tensors[0]. An input without dimensions is a host scalar.
inline GuardedTensor run_on(Backend& backend, std::vector<GuardedTensor> tensors,
                            const Work& work) {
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

// Replaces each element of `actual` that is close to the expected one. NVIDIA allows its functions
// up to 8 units in the last place, as for powf, and the CPU's have 2. In 16 bits that is one.
inline void forgive_rounding(GuardedTensor& actual, GuardedTensor& expected) {
  const int64_t width = element_size(actual.dtype());
  const uint64_t allowed = width == 2 ? 1 : 10;
  for_each_index(actual.sizes(), [&](const Ints& index) {
    uint64_t ours = 0;
    uint64_t theirs = 0;
    std::memcpy(&ours, actual.at(index), width);
    std::memcpy(&theirs, expected.at(index), width);
    if (std::max(ours, theirs) - std::min(ours, theirs) > allowed) return;
    std::memcpy(actual.at(index), &theirs, width);
  });
}

inline void compare(const std::vector<GuardedTensor>& tensors, const Work& work,
                    bool exact = true) {
  GuardedTensor expected = run_on(cpu::backend(), tensors, work);
  for (const auto& [name, device] : devices()) {
    GuardedTensor actual = run_on(*device, tensors, work);
    if (!exact) forgive_rounding(actual, expected);
    std::string operands = name;
    for (const GuardedTensor& tensor : tensors) operands += "\n" + tensor.describe();
    INFO(operands);
    REQUIRE(actual.difference_from(expected) == "");
  }
}

inline GuardedTensor randomized(Random& random, Dtype dtype, const Layout& layout) {
  GuardedTensor tensor(random, dtype, layout);
  tensor.randomize(random);
  return tensor;
}

inline Layout any_output(Random& random, int64_t max_count, int64_t min_rank = 0) {
  return random_output_layout(random, random_sizes(random, random.between(min_rank, 4), max_count));
}

// More dimensions than one launch takes, none of which merge.
inline Layout unmergeable_layout() {
  Layout layout = {Ints(kMaxLaunchRank + 2, 2), Ints(kMaxLaunchRank + 2, 1)};
  for (size_t d = 1; d < layout.sizes.size(); ++d)
    layout.strides[d] = 2 * layout.strides[d - 1] + 1;
  return layout;
}

// Answers every call with one status, and records the work.
struct FakeDriver final : Driver {
  Status start(void (*)(int, int)) override { return status; }
  Status allocate(std::byte*& data, size_t, Contents) override {
    data = block.data();
    return status;
  }
  Status deallocate(std::byte*) override { return status; }
  Status upload(std::byte*, const std::byte*, size_t) override { return status; }
  Status download(std::byte* host, const std::byte*, size_t bytes) override {
    std::memset(host, 0, bytes);
    return status;
  }
  Status poll() override { return status; }
  Status release_cached_memory() override { return status; }
  Status multiply(const Gemm& gemm) override {
    products.push_back(gemm);
    return status;
  }
  Status sort(Pairs&, int, int) override { return status; }
  Status select(std::byte*, std::byte*, const std::byte*, int64_t first, int64_t end) override {
    selections.emplace_back(first, end);
    return status;
  }
  Status launch(int kernel, Geometry geometry, const void*) override {
    launches.emplace_back(kernel, geometry.blocks);
    return status;
  }

  Status status;
  std::vector<std::pair<int, int64_t>> launches;
  std::vector<Gemm> products;
  std::vector<std::pair<int64_t, int64_t>> selections;
  alignas(kVectorBytes) std::array<std::byte, 8> block{};
};

// The indices of the kernels that the work launches.
inline std::vector<int> kernels_of(const std::vector<GuardedTensor>& tensors, const Work& work) {
  FakeDriver driver;
  run_on(*make_backend(driver), tensors, work);
  std::vector<int> kernels;
  for (const auto& [kernel, blocks] : driver.launches) kernels.push_back(kernel);
  return kernels;
}

}  // namespace tsh::kernels::cuda
