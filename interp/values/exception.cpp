#include "interp/values/exception.h"

#include <unordered_map>

#include "interp/values/container.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "kernels/common/interrupt.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

class ExceptionType final : public Type {
 public:
  explicit ExceptionType(const ErrorClass& error_class)
      : Type(error_class.name,
             error_class.base != nullptr ? &exception_type(*error_class.base) : nullptr),
        class_(error_class) {}

  Value call(const Arguments& arguments) const override {
    if (!arguments.keyword_names.empty())
      throw TypeError("{}() takes no keyword arguments", name());
    return make_ref<Exception>(
        class_, std::vector(arguments.positional.begin(), arguments.positional.end()));
  }

  std::string repr(const Value& self) const override {
    const NestingGuard guard;
    return fmt::format("{}({})", name(), join_reprs(self.as<Exception>().args));
  }

  std::string str(const Value& self) const override { return self.as<Exception>().message(); }

  Value get_property(const Value& self, Symbol property) const override {
    const Exception& exception = self.as<Exception>();
    if (property.text() == "args") return make_tuple(exception.args);
    if (property.text() == "__cause__") return exception.cause;
    if ((&class_ == &kSystemExit && property.text() == "code") ||
        (&class_ == &kStopIteration && property.text() == "value")) {
      return exception.args.empty() ? Value::none() : exception.args[0];
    }
    return {};
  }

  std::vector<std::string_view> property_names(const Value&) const override { return {"args"}; }

 private:
  const ErrorClass& class_;
};

Ref<Exception> with_message(const ErrorClass& error_class, std::string message) {
  return make_ref<Exception>(error_class, std::vector{make_str(std::move(message))});
}

Ref<Exception> translate_current_exception() {
  try {
    throw;
  } catch (const Raised& raised) {
    return raised.exception;
  } catch (const Error& error) {
    Ref<Exception> exception = with_message(error.error_class(), error.what());
    exception->diagnostic = error.diagnostic();
    return exception;
  } catch (const kernels::Interrupted&) {
    return make_ref<Exception>(kKeyboardInterrupt, std::vector<Value>());
  } catch (const std::bad_alloc&) {
    return with_message(kMemoryError, "out of memory");
  } catch (const std::length_error&) {
    return with_message(kMemoryError, "out of memory");
  } catch (const std::exception& failure) {
    return with_message(kRuntimeError, failure.what());
  }
}

}  // namespace

const Type& Exception::type() const { return exception_type(error_class); }

void Exception::traverse(const ReferenceVisitor& visit) const {
  for (const Value& argument : args) visit({Reference::Via::kUnnamed, argument});
  visit({Reference::Via::kAttribute, cause, {}, "__cause__"});
}

std::string Exception::message() const {
  if (args.empty()) return {};
  const NestingGuard guard;
  if (args.size() > 1) return repr(make_tuple(args));
  return &error_class == &kKeyError ? repr(args[0]) : str(args[0]);
}

const Type& exception_type(const ErrorClass& error_class) {
  static auto& types = *new std::unordered_map<const ErrorClass*, const Type*>();
  const Type*& type = types[&error_class];
  if (type == nullptr) type = &make_immortal<ExceptionType>(error_class);
  return *type;
}

void throw_exception(const ErrorClass& error_class, std::vector<Value> arguments) {
  throw Raised(make_ref<Exception>(error_class, std::move(arguments)));
}

Ref<Exception> catch_exception() {
  Ref<Exception> exception = translate_current_exception();
  if (exception->trace.empty()) exception->trace.push_back(context.site);
  return exception;
}

}  // namespace tsh::interp
