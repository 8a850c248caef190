#include "interp/library/files/checkpoint.h"
#include "interp/values/str.h"
#include "tests/fuzz/checkpoint.h"

// A pickle may hold a list that holds itself, and cycles are never collected.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tsh::interp::fuzz_checkpoint(data, size, [](tsh::io::Input input) {
    tsh::interp::load_checkpoint(std::move(input), tsh::interp::make_str("cpu"));
  });
}
