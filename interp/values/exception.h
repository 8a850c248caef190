#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "interp/syntax/source.h"
#include "interp/values/errors.h"
#include "interp/values/type.h"

namespace tsh::interp {

// An instance of an exception class, as a script sees it.
class Exception final : public Object {
 public:
  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override;

  Exception(const ErrorClass& of_class, std::vector<Value> arguments)
      : error_class(of_class), args(std::move(arguments)) {}

  std::string message() const;  // Python's str(exception).

  const ErrorClass& error_class;
  const std::vector<Value> args;
  // Where it was raised, then each call that it has propagated through, innermost first.
  std::vector<SourceRange> trace;
  std::shared_ptr<const Diagnostic> diagnostic;  // Null if the message says it all.
  Value cause = Value::none();                   // What follows `from` in the raise statement.
};

// The class that a script knows by this name. Calling it makes an Exception.
const Type& exception_type(const ErrorClass& error_class);

// Carries an Exception up the C++ stack.
struct Raised : std::exception {
  explicit Raised(Ref<Exception> raised) : exception(std::move(raised)) {}

  Ref<Exception> exception;
};

// Throws an exception whose arguments are values, not a message, as a KeyError's is the key.
[[noreturn]] void throw_exception(const ErrorClass& error_class, std::vector<Value> arguments);

// Call only inside a catch block. Turns whatever is in flight (Raised, Error, a kernel's failure or
// interrupt, std::bad_alloc) into an Exception, whose trace starts at context.site if it had none.
Ref<Exception> catch_exception();

}  // namespace tsh::interp
