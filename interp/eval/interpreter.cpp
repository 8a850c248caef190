#include "interp/eval/interpreter.h"

#include <algorithm>
#include <iterator>

#include "interp/eval/frame.h"
#include "interp/eval/memory_reserve.h"
#include "interp/eval/missing_features.h"
#include "interp/eval/scope_exit.h"
#include "interp/syntax/transcript.h"
#include "interp/values/classes/special_methods.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

void run_statement(Frame& frame, const ast::Stmt& statement, StatementObserver& observer) {
  context.site = statement.range;
  kernels::throw_if_interrupted();
  renew_memory_reserve();
  observer.starting(statement.range);
  Value value;
  if (statement.kind == ast::StmtKind::kExpression) {
    value = frame.execute_expression(statement.as<ast::Expression>(), true);
  } else {
    frame.execute(statement);
  }
  frame.machine().reach_safe_point();
  context.site = statement.range;
  observer.finished(statement.range, value);
}

void run_source(Machine& machine, const Source& source, StatementObserver& observer) {
  context.site = {source.offset, source.offset};
  const ast::Program& program = machine.load(source, *machine.modules.front());
  std::vector<Skipped> skipped;
  std::ranges::merge(
      source.skipped, program.skipped, std::back_inserter(skipped),
      [](const Skipped& a, const Skipped& b) { return a.range.begin < b.range.begin; });
  for (const Skipped& each : skipped) observer.skipping(each);
  const ValueWindow slots(machine.values, program.layout.slot_names.size());
  Frame frame(machine, program.layout, slots.items());
  size_t resume_at = 0;
  for (const ast::Stmt* statement : program.body) {
    if (statement->range.begin < resume_at) continue;
    Ref<Exception> exception = attempt([&] { run_statement(frame, *statement, observer); });
    if (!exception) continue;
    const std::string_view rest =
        std::string_view(source.text).substr(statement->range.end - source.offset);
    const auto distance = source.was_transcript ? distance_to_traceback(rest) : std::nullopt;
    const bool leaves =
        &exception->error_class == &kSystemExit || &exception->error_class == &kKeyboardInterrupt;
    if (!distance || leaves) throw Raised(std::move(exception));
    observer.failed_as_recorded(*exception);
    resume_at = statement->range.end + *distance;
  }
}

// Never destroyed, as an Interpreter may be a static.
std::vector<Interpreter*>& live_interpreters() {
  static auto& all = *new std::vector<Interpreter*>();
  return all;
}

}  // namespace

Interpreter::Interpreter(Environment& environment)
    : machine_(std::make_unique<Machine>(environment)) {
  environment.interpreter = this;
  live_interpreters().push_back(this);
}

Interpreter::~Interpreter() { std::erase(live_interpreters(), this); }

Interpreter& Interpreter::innermost() { return *live_interpreters().back(); }

Value Interpreter::import_module(std::string_view name) { return machine_->import_module(name); }

void Interpreter::note(std::string_view text) {
  if (machine_->observer != nullptr) machine_->observer->skipping({context.site, text});
}

std::vector<SourceRange> Interpreter::find_missing_features(const Source& source) {
  return interp::find_missing_features(*machine_, source);
}

void Interpreter::run(const Source& source, StatementObserver& observer) {
  machine_->observer = &observer;
  const ScopeExit forget([this] { machine_->observer = nullptr; });
  if (Ref<Exception> exception = attempt([&] { run_source(*machine_, source, observer); })) {
    throw Raised(std::move(exception));
  }
}

std::vector<Variable> Interpreter::globals() const {
  std::vector<Variable> variables;
  for (const Globals::Entry& entry : machine_->globals.entries()) {
    if (entry.value.present()) variables.push_back({entry.name, entry.value});
  }
  return variables;
}

std::vector<Variable> Interpreter::all_variables() const {
  std::vector<Variable> all = globals();
  for (const Frame* frame = machine_->current_frame; frame != nullptr; frame = frame->caller()) {
    if (!frame->is_library()) std::ranges::move(frame->locals(), std::back_inserter(all));
  }
  return all;
}

void Interpreter::visit_variables(const std::function<bool(Symbol, const Value&)>& visit) const {
  const Frame* frame = machine_->current_frame;
  while (frame != nullptr && frame->is_library()) frame = frame->caller();
  const std::vector<Variable> locals = frame != nullptr ? frame->locals() : std::vector<Variable>();
  for (const auto& [name, value] : locals) {
    if (!visit(name, value)) return;
  }
  for (const Globals::Entry& entry : machine_->globals.entries()) {
    if (std::ranges::count(locals, entry.name, &Variable::name) > 0) continue;
    if (!visit(entry.name, entry.value)) return;
  }
}

std::vector<SourceRange> Interpreter::argument_sites(std::string_view function) const {
  const ast::Suffix* call = machine_->latest_call;
  std::vector<SourceRange> sites;
  if (call == nullptr || call->range != context.site ||
      !text_of(context.site).starts_with(function))
    return sites;
  for (size_t i = 0; i < call->arguments.size() - call->keywords.size(); ++i)
    sites.push_back(call->arguments[i]->range);
  return sites;
}

std::vector<Variable> Frame::locals() const {
  std::vector<Variable> bound;
  for (size_t slot = 0; slot < layout_.slot_names.size(); ++slot) {
    const auto* cell = slots_[slot].try_as<Cell>();
    const Value& value = cell != nullptr ? cell->value : slots_[slot];
    if (value.present() && layout_.slot_names[slot] != dunder().class_of)
      bound.push_back({layout_.slot_names[slot], value});
  }
  return bound;
}

Value Interpreter::find_global(Symbol name) const { return machine_->globals.find(name); }

uint32_t Interpreter::global_count() const {
  return static_cast<uint32_t>(machine_->globals.entries().size());
}

std::pair<Symbol, const Value&> Interpreter::global_in(uint32_t slot) const {
  const Globals::Entry& entry = machine_->globals[slot];
  return {entry.name, entry.value};
}

std::vector<uint32_t> Interpreter::take_used_globals() { return machine_->globals.take_used(); }

void Interpreter::set_global(Symbol name, Value value) {
  machine_->globals.set(name, std::move(value));
}

}  // namespace tsh::interp
