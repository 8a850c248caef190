#pragma once

// Explains PyTorch's errors, by having tensorsh's runtime raise the same one. A program may catch
// an error on purpose, so an explanation is shown only once the error is known to be uncaught.

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/eval/interpreter.h"
#include "interp/watch/replay.h"

namespace tsh::interp::watch {

class Failures {
 public:
  Failures(Replay& replay, Findings& findings) : replay_(replay), findings_(findings) {}

  // A view or a write has failed.
  void add_failed_call(const Record& record);
  // Backward has refused a saved tensor.
  void add_stale(const Record& record);
  // Backward has met a node whose saved tensors an earlier pass freed.
  void add_second_pass(const Record& record, const Interpreter& interpreter);
  // A call is about to run on a tensor that ends past its storage. PyTorch may crash on that, so
  // it is explained at once.
  void explain_dangling(const Record& record);
  // An exception has ended the program or a thread. `interpreter` has the variables that it saw,
  // and `entries` are the tensors that safetensors was given, if that raised it.
  void explain_uncaught(const Record& record, const Interpreter& interpreter,
                        std::span<const Value> entries);
  // For a program that has failed in another way, as a test runner does.
  void show_caught() const;

  // Whether anything has been said that may be why the program failed.
  bool has_explanation() const { return has_explained_ || !caught_.empty(); }
  // The latest uncaught exception that got no explanation, as "ValueError on line 3". Or empty.
  std::string unexplained() const;

 private:
  struct Failure {
    std::string message;  // PyTorch's.
    const Where* where;
    std::optional<Diagnostic> explanation;
    std::string script;
    // Throws the explanation again, which can then use the variables' names. May be empty.
    std::function<void()> refuse;
  };

  void add(Failure failure);
  std::optional<Failure> refusal_by_autograd(const std::string& message, const Where& where,
                                             const Interpreter& interpreter) const;

  Replay& replay_;
  Findings& findings_;
  std::deque<Failure> caught_;  // The latest few.
  std::vector<Site> dangling_;  // Where explain_dangling has reported.
  bool has_explained_ = false;
  std::string unexplained_class_;
  Site unexplained_site_;
};

}  // namespace tsh::interp::watch
