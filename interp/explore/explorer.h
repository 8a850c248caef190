#pragma once

#include <functional>
#include <memory>
#include <string>

#include "interp/eval/interpreter.h"
#include "interp/library/library.h"

namespace tsh::interp {

class CopyLedger;
class NameIndex;
class Trace;

// What a report has to fit.
struct Terminal {
  int width;
  bool colour;
};

// Explains values and statements: the echo, the trace, and the functions that it adds to `library`.
class Explorer {
 public:
  Explorer(Library& library, Interpreter& interpreter, std::function<Terminal()> terminal);
  ~Explorer();

  // Ends in a newline. Never called for None.
  std::string echo(const Value& value);
  // One line, for :vars.
  std::string summarise(const Value& value);

  void start_statement(bool traced);
  // The trace, or empty. Called after a failure too. `value` is an expression statement's, or
  // absent.
  std::string finish_statement(SourceRange statement, const Value& value);

  // The manual's overview.
  std::string help();
  // What `subject?` shows. `value` is the subject's, or absent.
  std::string help_about(std::string_view subject, const Value& value);

  const CopyLedger& copies() const { return *copies_; }

  std::function<void(std::string_view report)> output;  // By default, standard output.
  std::function<void(std::string_view help)> page;      // For help(). By default, `output`.

 private:
  Interpreter& interpreter_;
  std::function<Terminal()> terminal_;
  std::unique_ptr<NameIndex> names_;  // Kept from one traced statement to the next.
  std::unique_ptr<Trace> trace_;
  std::unique_ptr<CopyLedger> copies_;
};

}  // namespace tsh::interp
