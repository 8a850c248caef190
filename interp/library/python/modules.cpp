// The modules collections, copy, gc, sys and time.

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <ctime>
#include <limits>
#include <thread>

#include "interp/library/python/python.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

using Seconds = std::chrono::duration<double>;
using std::chrono::steady_clock;
using std::chrono::system_clock;

template <typename Clock>
double now() {
  return Seconds(Clock::now().time_since_epoch()).count();
}

template <typename Clock>
Value in_seconds(const Bound&) {
  return Value::real(now<Clock>());
}

template <typename Clock>
Value in_nanoseconds(const Bound&) {
  return Value::integer(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

// Sleeps in short steps, as SIGINT may be delivered to another thread and so not wake this one.
Value sleep(const Bound& args) {
  constexpr double kPollSeconds = 0.02;
  double left = to_double(args[0]);
  if (left < 0 || std::isnan(left)) throw ValueError("cannot sleep for {} seconds", left);
  if (std::isinf(left)) throw OverflowError("cannot sleep for ever");
  for (const double end = now<steady_clock>() + left; left > 0; left = end - now<steady_clock>()) {
    std::this_thread::sleep_for(Seconds(std::min(left, kPollSeconds)));
    kernels::throw_if_interrupted();
  }
  return Value::none();
}

template <bool Enables>
Value switch_collector(const Bound&) {
  collector.is_enabled = Enables;
  return Value::none();
}

}  // namespace

Ref<Module> make_collections_module() {
  Ref<Module> module = make_ref<Module>("collections");
  module->define("OrderedDict", Value(ordered_dict_type()));
  module->define("defaultdict", Value(default_dict_type()));
  module->define("Counter", Value(counter_type()));
  leave_out(*module, "ChainMap UserDict UserList UserString");
  return module;
}

Ref<Module> make_copy_module() {
  Ref<Module> module = make_ref<Module>("copy");
  module->define_functions({
      {"copy", "x", [](const Bound& args) { return type_of(args[0]).shallow_copy(args[0]); }},
      {"deepcopy", "x, memo=None",
       [](const Bound& args) {
         return deep_copy(args[0], args[1].is(Kind::kDict) ? args[1] : Value(make_ref<Dict>()));
       }},
  });
  leave_out(*module, "Error dispatch_table error replace");
  return module;
}

Ref<Module> make_gc_module() {
  Ref<Module> module = make_ref<Module>("gc");
  module->define_functions({
      {"collect", "generation=2", [](const Bound&) { return Value::integer(collect_cycles()); }},
      {"enable", "", switch_collector<true>},
      {"disable", "", switch_collector<false>},
      {"isenabled", "", [](const Bound&) { return Value::boolean(collector.is_enabled); }},
  });
  return module;
}

Ref<Module> make_sys_module(std::span<const std::string> argv) {
  std::vector<Value> arguments;
  for (const std::string& argument : argv) {
    arguments.push_back(decode(*make_ref<Bytes>(argument), {}, make_str("replace")));
  }
  Ref<Module> module = make_ref<Module>("sys");
  module->define("argv", make_list(std::move(arguments)));
  module->define("byteorder", make_str(std::endian::native == std::endian::big ? "big" : "little"));
  module->define("maxsize", Value::integer(std::numeric_limits<int64_t>::max()));
  module->define("stdout", standard_output());
  module->define("stderr", standard_error());
  module->define_functions({{"exit", "status=, /", raise_system_exit}});
  leave_out(*module,
            "_* *_info *hook *prefix get* set* is_* path* version *_version *_trampoline *_names "
            "abiflags audit call_tracing copyright dont_write_bytecode exception executable flags "
            "float_repr_style hexversion implementation intern maxunicode meta_path modules "
            "monitoring orig_argv platform platlibdir stdin warnoptions");
  return module;
}

Ref<Module> make_time_module() {
  Ref<Module> module = make_ref<Module>("time");
  module->define_functions({
      {"time", "", in_seconds<system_clock>},
      {"time_ns", "", in_nanoseconds<system_clock>},
      {"monotonic", "", in_seconds<steady_clock>},
      {"monotonic_ns", "", in_nanoseconds<steady_clock>},
      {"perf_counter", "", in_seconds<steady_clock>},
      {"perf_counter_ns", "", in_nanoseconds<steady_clock>},
      {"process_time", "",
       [](const Bound&) {
         return Value::real(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
       }},
      {"sleep", "seconds, /", sleep},
  });
  leave_out(*module,
            "CLOCK_* altzone asctime clock_* ctime daylight get_clock_info gmtime localtime mktime "
            "process_time_ns pthread_* strftime strptime struct_time thread_time* timezone tz*");
  return module;
}

}  // namespace tsh::interp
