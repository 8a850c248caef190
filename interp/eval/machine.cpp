#include "interp/eval/machine.h"

#include <sys/resource.h>

#include <algorithm>

#include "interp/eval/generator.h"
#include "interp/eval/memory_reserve.h"
#include "interp/eval/resolver.h"
#include "interp/syntax/parse_error.h"
#include "interp/syntax/parser.h"
#include "interp/values/limits.h"

namespace tsh::interp {
namespace {

// The last quarter of the stack is left to the library functions that the deepest frame calls.
uintptr_t find_stack_floor() {
  constexpr rlim_t kMostNeeded = rlim_t{256} << 20U;  // The limit may be "unlimited".
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const uintptr_t budget = std::min(limit.rlim_cur, kMostNeeded) / 4 * 3;
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - budget;
}

}  // namespace

Machine::Machine(Environment& of_environment)
    : environment(of_environment),
      modules{make_ref<ScriptModule>(*this, "__main__", 0, ModuleSpec())},
      globals(modules.front()->globals),
      abandoned(make_ref<AbandonedGenerators>()),
      stack_floor_(find_stack_floor()) {}

Machine::~Machine() {
  abandoned->stop();
  for (const Ref<ScriptModule>& module : modules) module->globals = {};
  collect_cycles();
}

const ast::Program& Machine::load(const Source& source, ScriptModule& module) {
  renew_memory_reserve();
  try {
    std::unique_ptr<ast::Program> program = parse(source);
    program->layout = {.module = module.number, .is_library = module.is_library};
    resolve(*program, module.globals, constants);
    return *programs->emplace_back(std::move(program));
  } catch (const ParseError& error) {
    context.site = error.range;
    if (error.kind == ParseError::Kind::kLeftOut)
      throw MissingFeature<kSyntaxError>("{}", error.what());
    throw ErrorOf<kSyntaxError>("{}", error.what());
  }
}

Value Machine::import_module(std::string_view name) {
  if (const auto found = imported_.find(name); found != imported_.end()) return found->second;
  const NestingGuard guard;
  const size_t dot = name.rfind('.');
  const Value parent = dot != std::string_view::npos ? import_module(name.substr(0, dot)) : Value();
  // The parent's source may have imported it.
  if (const auto found = imported_.find(name); found != imported_.end()) return found->second;
  const Ref<ScriptModule> module =
      make_ref<ScriptModule>(*this, std::string(name), static_cast<uint32_t>(modules.size()),
                             environment.find_module(name));
  modules.push_back(module);
  // Before it runs, so that modules can import each other.
  const auto entry = imported_.emplace(name, module).first;
  if (Ref<Exception> exception =
          module->is_library ? Ref<Exception>() : attempt([&] { module->run_source(); })) {
    imported_.erase(entry);
    throw Raised(std::move(exception));
  }
  if (parent.present()) parent.as<Module>().define(name.substr(dot + 1), module);
  return module;
}

void Machine::do_postponed_work() {
  is_safe_point_wanted = false;
  if (collector.is_due()) {
    collect_cycles();
    renew_memory_reserve();  // A collection that ran out of memory has spent it.
  }
  abandoned->close_all();
}

void Machine::fail_out_of_stack() const {
  throw RecursionError(
      "the stack is full after {} nested calls\nhelp: check that the recursion ends, nest its "
      "expressions less, or raise 'ulimit -s'",
      call_depth_);
}

void Machine::fail_too_deep() {
  throw RecursionError(
      "maximum recursion depth exceeded: the limit is {} nested calls\nhelp: check that the "
      "recursion ends, or rewrite it as a loop",
      kMaxCallDepth);
}

void Machine::rethrow_from_call(Ref<Exception> exception, const ast::FrameLayout& callee) {
  if (!callee.is_library) exception->trace.push_back(context.site);
  throw Raised(std::move(exception));
}

}  // namespace tsh::interp
