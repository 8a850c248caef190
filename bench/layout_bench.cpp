// SizesAndStrides beside the obvious alternative, a pair of vectors.

#define CATCH_CONFIG_ENABLE_BENCHMARKING
#define CATCH_CONFIG_RUNNER
#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "runtime/core/tensor.h"
#include "tests/unit/catch.h"

namespace tsh {
namespace {

class TwoVectors {
 public:
  TwoVectors(IntSpan sizes, IntSpan strides)
      : sizes_(sizes.begin(), sizes.end()), strides_(strides.begin(), strides.end()) {}

  IntSpan sizes() const { return sizes_; }
  IntSpan strides() const { return strides_; }

 private:
  std::vector<int64_t> sizes_;
  std::vector<int64_t> strides_;
};

template <typename Dims>
void time_dims(std::string_view name, size_t rank) {
  const std::vector<int64_t> numbers(rank, 2);
  const Dims dims(numbers, numbers);
  BENCHMARK(fmt::format("{} construct, rank {}", name, rank)) { return Dims(numbers, numbers); };
  BENCHMARK(fmt::format("{} copy, rank {}", name, rank)) { return Dims(dims); };
  BENCHMARK(fmt::format("{} read, rank {}", name, rank)) {
    Catch::Benchmark::keep_memory(&dims);
    return std::inner_product(dims.sizes().begin(), dims.sizes().end(), dims.strides().begin(),
                              int64_t{0});
  };
}

TEST_CASE("SizesAndStrides") {
  for (const size_t rank : {2, 5, 8}) {
    time_dims<SizesAndStrides>("packed", rank);
    time_dims<TwoVectors>("vectors", rank);
  }
}

}  // namespace
}  // namespace tsh

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  fmt::print("\nsizeof(SizesAndStrides) = {}, sizeof(TensorImpl) = {}\n",
             sizeof(tsh::SizesAndStrides), sizeof(tsh::TensorImpl));
  return Catch::Session().run(argc, argv);
}
