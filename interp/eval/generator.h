#pragma once

#include <deque>
#include <span>
#include <vector>

#include "interp/eval/frame.h"

namespace tsh::interp {

// The nested loops of a comprehension or a generator expression, run one pass at a time.
class ClauseLoops {
 public:
  // `outermost` iterates over the first clause's iterable.
  ClauseLoops(std::span<const ast::Clause> clauses, Ref<Iterator> outermost)
      : clauses_(clauses), iterators_{std::move(outermost)} {}

  // Binds the targets to the next values that meet the conditions. False if there are none.
  bool advance(Frame& frame);
  void traverse(const ReferenceVisitor& visit) const;

 private:
  std::span<const ast::Clause> clauses_;
  std::vector<Ref<Iterator>> iterators_;  // Of the loops that are running, outermost first.
};

class Activation;

// The generators that were dropped inside a `try` or a `with`. Python closes one at once, which
// runs its cleanup. A destructor may not run a script, so here that waits for the next safe point.
class AbandonedGenerators final : public RefCounted {
 public:
  AbandonedGenerators();
  ~AbandonedGenerators() override;

  void add(Ref<Activation> activation);
  void close_all();
  void stop();  // When the interpreter ends.

 private:
  std::deque<Ref<Activation>> waiting_;
  bool has_stopped_ = false;
};

// For a call of a generator function. It takes the values out of `slots`.
Value make_generator(const ast::Function& code, Machine& machine, std::span<Value> slots);
// One step of `yield from source`, with what the outer generator was sent or thrown. Gives the next
// item, or absent.
Value delegate_to(Iterator& source, const Value& sent, const Ref<Exception>& thrown);
// Evaluates the first iterable now, and everything else on demand.
Value make_generator(const ast::Generator& code, Frame& enclosing);

}  // namespace tsh::interp
