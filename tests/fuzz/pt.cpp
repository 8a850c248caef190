#include "interp/library/files/checkpoint.h"
#include "interp/library/library.h"
#include "interp/values/exception.h"
#include "interp/values/str.h"
#include "tests/fuzz/checkpoint.h"

// A pickle may hold a list that holds itself, and cycles are never collected.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A deque is made by the library, and a script may have classes that the pickle names.
  static tsh::interp::Library library({});
  static const tsh::interp::Interpreter kInterpreter(library);
  return tsh::interp::fuzz_checkpoint(data, size, [](tsh::io::Input input) {
    using namespace tsh::interp;
    try {
      checkpoint_bytes(load_checkpoint(std::move(input), make_str("cpu")));
    } catch (const Raised&) {  // NOLINT(bugprone-empty-catch): the library's way to refuse.
    }
  });
}
