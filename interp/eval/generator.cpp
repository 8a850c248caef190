#include "interp/eval/generator.h"

#include <algorithm>
#include <optional>

#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

class GeneratorType final : public Type {
 public:
  GeneratorType() : Type("generator") {}

  std::string repr(const Value& /*self*/) const override { return "<generator object <genexpr>>"; }
};

class Generator final : public Iterator {
 public:
  const Type& type() const override { return the_type<GeneratorType>(); }

  Generator(const ast::Generator& code, Frame& enclosing)
      : machine_(enclosing.machine()),
        code_(code),
        loops_(std::in_place, code.clauses,
               enclosing.evaluate_iterator(*code.clauses.front().iterable)),
        slots_(code.layout.slot_names.size()) {
    for (const auto& [outer_slot, slot] : code.layout.captures) {
      slots_[slot] = enclosing.cell_in(outer_slot);
    }
  }

  Value next() override {
    if (!loops_) return {};
    if (running_) throw ValueError("this generator is already running, so it cannot read itself");
    running_ = true;
    Value item;
    const Ref<Exception> exception = attempt([&] {
      item = machine_.run_call([&] {
        Frame frame(machine_, code_.layout, slots_);
        return loops_->advance(frame) ? frame.evaluate(*code_.element) : Value();
      });
    });
    running_ = false;
    if (item.present()) return item;

    // An exception ends a generator just as its last item does, and either frees what it holds.
    loops_.reset();
    slots_.clear();
    if (!exception) return {};
    if (&exception->error_class != &kStopIteration) throw Raised(exception);
    context.site = exception->trace.front();
    throw RuntimeError(
        "generator raised StopIteration\nhelp: give next() a default, as in next(items, None)");
  }

  void traverse(const ReferenceVisitor& visit) const override {
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      const auto* cell = slots_[slot].try_as<Cell>();
      visit({Reference::Via::kCapture,
             cell != nullptr ? cell->value : slots_[slot],
             {},
             code_.layout.slot_names[slot].text()});
    }
  }

 private:
  Machine& machine_;
  const ast::Generator& code_;
  std::optional<ClauseLoops> loops_;  // Nothing once it has ended.
  std::vector<Value> slots_;
  bool running_ = false;
};

}  // namespace

bool ClauseLoops::advance(Frame& frame) {
  const auto is_met = [&](const ast::Expr* condition) { return frame.test(*condition); };
  while (!iterators_.empty()) {
    const size_t depth = iterators_.size();
    const ast::Clause& clause = clauses_[depth - 1];
    context.site = clause.iterable->range;
    kernels::throw_if_interrupted();
    Value item = iterators_.back()->next();
    if (!item.present()) {
      iterators_.pop_back();
      continue;
    }
    frame.assign(*clause.target, std::move(item), clause.target->range);
    if (!std::ranges::all_of(clause.conditions, is_met)) continue;
    if (depth == clauses_.size()) return true;
    iterators_.push_back(frame.evaluate_iterator(*clauses_[depth].iterable));
  }
  return false;
}

Value make_generator(const ast::Generator& code, Frame& enclosing) {
  return make_ref<Generator>(code, enclosing);
}

}  // namespace tsh::interp
