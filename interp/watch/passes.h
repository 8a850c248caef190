#pragma once

// The recent backward passes, and the calls that made the recent nodes. They explain why a pass
// finds that the saved tensors of a node have been freed.

#include <cstdint>
#include <deque>
#include <vector>

#include "interp/eval/interpreter.h"
#include "interp/watch/places.h"
#include "interp/watch/uses.h"

namespace tsh::interp::watch {

// A pass has met a node that an earlier pass freed.
struct SecondPass {
  struct Making {
    const Where* where;
    uint64_t call;  // As in context.operation.
  };

  // Uses the names of the interpreter's variables.
  Diagnostic explain(const Interpreter& interpreter) const;

  const Where* earlier = nullptr;  // Null if it is not known.
  bool has_same_root = false;
  std::vector<Making> meetings;  // The tensors through which it enters the earlier graph.
};

class Passes {
 public:
  // The current call, at `where`, has seen that `count` nodes have been made.
  void note_nodes(uint64_t count, const Where& where);
  void start(const Record& record, const Where& where);
  void note_running(uint64_t node);

  // `record` has the graph of the latest pass, which has failed.
  SecondPass find_earlier(const Record& record) const;

 private:
  struct Pass {
    const Where* where;
    bool retains;
    std::vector<uint64_t> roots;
    // A node that only takes views, or passes its gradient on, is not seen to run.
    std::vector<uint64_t> seen_running;
  };

  struct Made {
    NodeRange nodes;
    SecondPass::Making making;
  };

  std::deque<Pass> passes_;  // The latest is last, as in `made_`.
  std::deque<Made> made_;
};

}  // namespace tsh::interp::watch
