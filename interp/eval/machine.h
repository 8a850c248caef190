#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "interp/eval/cell.h"
#include "interp/eval/globals.h"
#include "interp/eval/interpreter.h"
#include "interp/eval/scratch_stack.h"
#include "interp/syntax/ast.h"
#include "interp/values/exception.h"
#include "interp/values/tensor_protocol.h"
#include "kernels/common/interrupt.h"
#include "runtime/core/context.h"

namespace tsh::interp {

class AbandonedGenerators;
class Frame;

inline constexpr int kMaxCallDepth = 1000;

using ValueWindow = ScratchStack<Value>::Window;

// Functions and generators point into these trees, and own them too: one that is caught in a cycle
// can outlast its interpreter, and the collector then still reads the names of its variables.
using Programs = std::vector<std::unique_ptr<ast::Program>>;

// What all the running frames of one interpreter share.
class Machine {
 public:
  // Measures the stack limit from here, so it must run on this thread and from about this depth.
  explicit Machine(Environment& of_environment);
  ~Machine();

  // Parses and resolves it. Throws SyntaxError, or MissingFeature for syntax that is left out.
  const ast::Program& load(const Source& source, ScriptModule& module);
  Value import_module(std::string_view name);

  // Collects cycles and closes abandoned generators, if it is time to.
  void reach_safe_point() {
    if (is_safe_point_wanted) [[unlikely]]
      do_postponed_work();
  }

  // kMaxCallDepth alone cannot prevent a stack overflow, as each call may be deep in an expression.
  void check_stack() const {
    if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < stack_floor_) fail_out_of_stack();
  }

  // Runs `body` as one level of calls. The caller's site is back in place afterwards, and is added
  // to the trace of an exception that passes. The library's code runs at its caller's site.
  template <typename Body>
  [[gnu::always_inline]] Value run_call(const ast::FrameLayout& callee, const Body& body) {
    kernels::throw_if_interrupted();
    check_stack();
    if (call_depth_ == kMaxCallDepth) fail_too_deep();
    const Site call_site = context.site;
    Value result;
    const Callers callers = context.callers;
    if (!callee.is_library)
      context.callers = {call_site, callers.outermost == Site() ? call_site : callers.outermost};
    ++call_depth_;
    Ref<Exception> exception = attempt([&] { result.fill(body()); });
    --call_depth_;
    context.site = call_site;
    context.callers = callers;
    if (exception) rethrow_from_call(std::move(exception), callee);
    return result;
  }

  Environment& environment;
  const std::shared_ptr<Programs> programs = std::make_shared<Programs>();
  std::vector<Ref<ScriptModule>> modules;  // The first is __main__.
  Globals& globals;                        // Those of __main__.
  const Ref<AbandonedGenerators> abandoned;
  StatementObserver* observer = nullptr;  // Of the present run.
  Site library_site;             // Takes the sites of the library's code, which nobody reads.
  std::vector<Value> constants;  // By ast::Literal::slot.
  ScratchStack<Value> values;
  ScratchStack<Subscript> subscripts;
  const Frame* current_frame = nullptr;
  const ast::Suffix* latest_call = nullptr;  // Null if that call had * or **.
  Ref<Exception> handled_exception;          // What a bare `raise` raises.

 private:
  [[noreturn]] void fail_out_of_stack() const;
  [[noreturn]] static void fail_too_deep();
  [[noreturn]] static void rethrow_from_call(Ref<Exception> exception,
                                             const ast::FrameLayout& callee);
  void do_postponed_work();

  std::map<std::string, Ref<ScriptModule>, std::less<>> imported_;
  uintptr_t stack_floor_;
  int call_depth_ = 0;
};

}  // namespace tsh::interp
