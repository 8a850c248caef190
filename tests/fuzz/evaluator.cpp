// Runs any text as the REPL would, with the echo on. Whatever it does must end in a value or an
// error, and Ctrl-C must stop it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <iterator>
#include <new>
#include <random>
#include <sstream>

#include "interp/explore/text.h"
#include "interp/shell/completion.h"
#include "interp/shell/session.h"
#include "kernels/common/interrupt.h"
#include "kernels/cpu/memory.h"
#include "tests/fuzz/confinement.h"

namespace tsh::interp {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxAllocation = size_t{4} << 20;
// A script can catch an interrupt, so after the first they come faster than it can handle them.
constexpr itimerspec kPatience = {.it_interval = {0, 50'000}, .it_value = {0, 200'000'000}};

size_t allocation_limit = SIZE_MAX;
volatile std::sig_atomic_t out_of_time = 0;
timer_t timer;
fs::path scratch;
std::vector<std::string_view> known_names;

// Bounds the time and memory of a script, and gives it an empty folder, for as long as it lives.
class Bounds {
 public:
  Bounds() {
    create_directories(scratch);
    current_path(scratch);
    allocation_limit = kernels::cpu::block_limit = kMaxAllocation;
    timer_settime(timer, 0, &kPatience, nullptr);
  }
  Bounds(const Bounds&) = delete;
  Bounds& operator=(const Bounds&) = delete;
  ~Bounds() {
    const itimerspec never = {};
    timer_settime(timer, 0, &never, nullptr);
    out_of_time = 0;
    kernels::interrupt_requested = false;
    allocation_limit = SIZE_MAX;
    current_path(home_);
    remove_all(scratch);
  }

 private:
  fs::path home_ = fs::current_path();
};

void prepare(std::span<char*> arguments) {
  const fs::path program = fs::canonical("/proc/self/exe");
  const fs::path work = program.parent_path() / "fuzz" / "evaluator";
  create_directories(work);
  scratch = work / fmt::format("scratch.{}", getpid());
  // The sanitizers read the system's folders, and libFuzzer the inputs that it was given.
  std::vector<fs::path> readable = {program, "/usr", "/lib", "/proc/self", "/etc/ld.so.cache"};
  readable.insert(readable.end(), arguments.begin(), arguments.end());
  fuzz::confine(work, readable);

  std::signal(SIGRTMIN, [](int /*signal*/) {
    out_of_time = 1;
    kernels::interrupt_requested = true;
  });
  sigevent event = {.sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_SIGNAL};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) std::abort();

  known_names = Session({}, {}).library().builtin_names();
}

bool starts_statement(std::string_view line) {
  const auto continues_block = [&](std::string_view word) { return line.starts_with(word); };
  return !line.empty() && (is_name_byte(line.front()) || line.front() == '@') &&
         std::ranges::none_of(std::array{"else", "elif", "except", "finally"}, continues_block);
}

// Entry by entry, so that one broken line does not waste the rest of the input.
void run(std::string_view text) {
  const size_t variant = text.size() % 8;
  Session session({.stable = true, .trace = variant == 0, .strict = variant == 1, .threads = 1},
                  {"fuzz"});
  const Bounds bounds;
  size_t entry = 0;
  bool follows_decorator = false;
  for (const std::string_view line : split_lines(text)) {
    const bool is_decorated = std::exchange(follows_decorator, line.starts_with('@'));
    if (!starts_statement(line) || is_decorated) continue;
    const size_t next = line.data() - text.data();
    session.run(add_source("fuzz", text.substr(entry, next - entry)));
    entry = next;
    if (out_of_time != 0) break;
  }
  session.run(add_source("fuzz", text.substr(entry)));
  session.reset();
}

std::vector<std::string> words_of(const char* text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// Changing bytes mostly makes syntax errors. This swaps one name or number for another.
void swap_word(std::string& text, std::minstd_rand& random) {
  static const std::vector<std::string> kEdges = words_of(
      "0 1 -1 2 -3 64 65 2**31 2**32 2**62 -2**62 10**12 9223372036854775807 -2**62*2 0.5 1e308 "
      "nan -inf True None ... () [] '' [0,0] ones(()) ones(0) ones(2,0,3) tensor([1,0]) "
      "ones(1).expand(3,3) ones(2,device='meta') eye(2).to_sparse() ones(2,requires_grad=True) "
      "self items");
  const auto inside = std::find_if(text.begin() + random() % text.size(), text.end(), is_name_byte);
  if (inside == text.end()) return;
  const auto begin =
      std::find_if_not(std::reverse_iterator(inside), text.rend(), is_name_byte).base();
  const auto end = std::find_if_not(inside, text.end(), is_name_byte);
  const bool is_called = end != text.end() && *end == '(';
  text.replace(begin, end,
               is_called ? known_names[random() % known_names.size()]
                         : std::string_view(kEdges[random() % kEdges.size()]));
}

std::string_view pick_line(std::string_view text, std::minstd_rand& random) {
  const size_t start = text.rfind('\n', random() % text.size()) + 1;
  return text.substr(start, text.find('\n', start) - start);
}

// Puts a statement before a line, at that line's depth: one from elsewhere in the script, or one
// that pulls the ground from under whatever is running. In a special method, that makes it hostile.
void insert_statement(std::string& text, std::minstd_rand& random) {
  constexpr auto kStatements = std::to_array<std::string_view>(
      {"yield", "x = yield self", "yield from items", "return self", "return NotImplemented",
       "raise StopIteration", "items.clear()", "table.clear()", "members.clear()",
       "items += [self] * 50", "table[self] = items", "self.__dict__.clear()",
       "self.__dict__ = table", "del self", "type(self).__eq__ = None",
       "items = table = members = model = None", "import gc; gc.collect()",
       "loss.backward(retain_graph=True)"});
  const std::string_view anchor = pick_line(text, random);
  const std::string_view statement = random() % 2 == 0 ? kStatements[random() % kStatements.size()]
                                                       : trim(pick_line(text, random));
  text.insert(anchor.data() - text.data(),
              fmt::format("{}{}\n", anchor.substr(0, anchor.find_first_not_of(' ')), statement));
}

// Makes a method serve another protocol.
void rename_special_method(std::string& text, std::minstd_rand& random) {
  static const std::vector<std::string> kNames = words_of(
      "init new call eq ne lt hash repr str format bool len index float iter next reversed "
      "contains getitem setitem "
      "delitem missing getattr getattribute setattr delattr get set add radd iadd mul neg enter "
      "exit copy deepcopy "
      "getstate setstate set_name init_subclass class_getitem subclasshook");
  const size_t start = text.find("def __", random() % text.size());
  if (start == std::string::npos) return;
  const size_t name = start + std::strlen("def ");
  text.replace(name, text.find('(', name) - name,
               fmt::format("__{}__", kNames[random() % kNames.size()]));
}

}  // namespace
}  // namespace tsh::interp

// AddressSanitizer's own operator new ends the process where the real one throws.
void* operator new(size_t size) {
  void* memory = size <= tsh::interp::allocation_limit ? std::malloc(size) : nullptr;
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// A cycle through an autograd graph, or through a native iterator, is not collected.
const char* __asan_default_options() { return "detect_leaks=0:alloc_dealloc_mismatch=0"; }

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  tsh::interp::prepare({*argv + 1, *argv + *argc});
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tsh::interp::run({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string text(data, data + size);
  // A line or so in each few, as the entries fail one by one.
  for (size_t count = 1 + random() % (1 + size / 200); count > 0; --count) {
    using namespace tsh::interp;
    constexpr std::array kMutations = {swap_word, swap_word, insert_statement,
                                       rename_special_method};
    kMutations[random() % kMutations.size()](text, random);
  }
  return text.copy(reinterpret_cast<char*>(data), max_size);
}
}
// NOLINTEND(readability-identifier-naming)
