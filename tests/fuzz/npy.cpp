#include "runtime/io/npy.h"

#include "tests/fuzz/checkpoint.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tsh::interp::fuzz_checkpoint(data, size, [](tsh::io::Input input) {
    const tsh::io::NpyReader reader(std::move(input));
    for (size_t i = 0; i < reader.catalog().entries.size(); ++i) {
      if (reader.catalog().entries[i].tensor.is_loadable())
        reader.load(i, tsh::Device::kCpu).require_in_bounds();
    }
  });
}
