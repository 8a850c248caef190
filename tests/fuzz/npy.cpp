#include "runtime/io/npy.h"

#include "tests/fuzz/checkpoint.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tsh::interp::fuzz_checkpoint(data, size, [](tsh::io::Input input) {
    tsh::io::NpyReader(std::move(input)).load(tsh::Device::kCpu).require_in_bounds();
  });
}
