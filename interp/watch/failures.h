#pragma once

// Explains PyTorch's errors, by having tensorsh's runtime raise the same one. A program may catch
// an error on purpose, so an explanation is shown only once the error is known to be uncaught.

#include <deque>
#include <functional>
#include <optional>
#include <string>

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
  // An exception has ended the program or a thread. `interpreter` has the variables that it saw.
  void explain_uncaught(const Record& record, const Interpreter& interpreter);
  // For a program that has failed in another way, as a test runner does.
  void show_caught() const;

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
};

}  // namespace tsh::interp::watch
