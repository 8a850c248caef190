#pragma once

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

 private:
  std::span<const ast::Clause> clauses_;
  std::vector<Ref<Iterator>> iterators_;  // Of the loops that are running, outermost first.
};

// Evaluates the first iterable now, and everything else on demand.
Value make_generator(const ast::Generator& code, Frame& enclosing);

}  // namespace tsh::interp
