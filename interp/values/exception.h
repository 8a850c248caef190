#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interp/syntax/source.h"
#include "interp/values/collector.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/type.h"

namespace tsh::interp {

// An instance of an exception class, as a script sees it.
class Exception : public Collectable {
 public:
  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override;
  void drop_references() override;
  Ref<Dict>* instance_dict() override { return &attributes_; }

  Exception(const ErrorClass& of_class, std::vector<Value> arguments)
      : error_class(of_class), args_(std::move(arguments)) {}

  std::vector<Value>& args();
  const std::vector<Value>& args() const { return const_cast<Exception*>(this)->args(); }
  // Lets the message end with an attribute of `owner` that is spelt like `name`. The search takes
  // far longer than raising, so it waits until the message is read. `owner` is not kept alive.
  void suggest_attribute(const Value& owner, Symbol name);

  std::string message() const;  // Python's str(exception).
  bool is_a(const ErrorClass& other) const;

  const ErrorClass& error_class;  // The nearest built-in one.
  // Where it was raised, then each call that it has propagated through, innermost first.
  std::vector<SourceRange> trace;
  std::shared_ptr<const Diagnostic> diagnostic;  // Null if the message says it all.
  Value cause = Value::none();                   // What follows `from` in the raise statement.
  Value during = Value::none();  // The exception that was being handled: Python's __context__.

 private:
  struct Misspelling {
    Symbol name;
    Value type;  // Its methods are candidates too.
    std::vector<std::string_view> candidates;
  };

  std::vector<Value> args_;
  std::optional<Misspelling> misspelling_;  // While a suggestion is still to be made.
  Ref<Dict> attributes_;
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

[[noreturn]] void raise_stop_iteration(const Value& result);

// Call only inside a catch block. Turns whatever is in flight (Raised, Error, a kernel's failure or
// interrupt, std::bad_alloc) into an Exception, whose trace starts at context.site if it had none.
Ref<Exception> catch_exception();

// The same for the two kinds that scripts catch in loops, without the cost of throwing again.
Ref<Exception> caught(const Raised& raised);
Ref<Exception> caught(const Error& error);

// Runs `body` and hands back the exception that ended it, or null.
template <typename Body>
Ref<Exception> attempt(const Body& body) {
  try {
    body();
    return {};
  } catch (const Raised& raised) {
    return caught(raised);
  } catch (const Error& error) {
    return caught(error);
  } catch (...) {
    return catch_exception();
  }
}

// What `body` gives, or absent if it raises an exception of that class.
template <typename Body>
Value unless_raised(const ErrorClass& error_class, const Body& body) {
  Value result;
  Ref<Exception> exception = attempt([&] { result = body(); });
  if (exception && !exception->is_a(error_class)) throw Raised(std::move(exception));
  return result;
}

}  // namespace tsh::interp
