#include "interp/library/files/safetensors.h"

#include "runtime/io/safetensors_header.h"
#include "tests/fuzz/checkpoint.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tsh::interp::fuzz_checkpoint(data, size, [](tsh::io::Input input) {
    if (tsh::io::identify(input) == tsh::io::Format::kShardIndex) {
      tsh::io::parse_shard_index(input.read(0, input.size(), "the index"));
    } else {
      tsh::interp::load_file(std::move(input), tsh::Device::kCpu);
    }
  });
}
