#include "interp/values/exception.h"

#include <algorithm>
#include <unordered_map>

#include "interp/values/attributes.h"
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
        class_(error_class) {
    if (error_class.base != nullptr) return;
    add_methods(
        {{"with_traceback", "self, traceback, /", [](const Bound& args) { return args[0]; }}});
  }

  Value call(const Arguments& arguments) const override {
    if (!arguments.keyword_names.empty())
      throw TypeError("{}() takes no keyword arguments", name());
    return make_ref<Exception>(
        class_, std::vector(arguments.positional.begin(), arguments.positional.end()));
  }

  std::string repr(const Value& self) const override {
    const NestingGuard guard;
    return fmt::format("{}({})", type_name(self),
                       join_reprs(std::vector(self.as<Exception>().args())));
  }

  std::string str(const Value& self) const override {
    const std::vector<Value> args = self.as<Exception>().args();
    if (args.empty()) return {};
    const NestingGuard guard;
    if (args.size() > 1) return interp::repr(make_tuple(args));
    return &class_ == &kKeyError ? interp::repr(args[0]) : interp::str(args[0]);
  }

  Value get_property(const Value& self, Symbol property) const override {
    Exception& exception = self.as<Exception>();
    if (property.text() == "args") return make_tuple(exception.args());
    if (property.text() == "__cause__") return exception.cause;
    if (property.text() == "__context__") return exception.during;
    if (property.text() == "__traceback__") return Value::none();
    if ((&class_ == &kSystemExit && property.text() == "code") ||
        (&class_ == &kStopIteration && property.text() == "value")) {
      return exception.args().empty() ? Value::none() : exception.args()[0];
    }
    return Type::get_property(self, property);
  }

  void set_property(const Value& self, Symbol property, const Value& item) const override {
    if (property.text() == "args") {
      self.as<Exception>().args() = collect(item);
    } else if (property.text() == "__cause__") {
      self.as<Exception>().cause = item;
    } else {
      Type::set_property(self, property, item);
    }
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names = Type::property_names(self);
    names.emplace_back("args");
    return names;
  }

 private:
  const ErrorClass& class_;
};

Ref<Exception> with_message(const ErrorClass& error_class, std::string message) {
  return make_ref<Exception>(error_class, std::vector{make_str(std::move(message))});
}

Ref<Exception> with_trace(Ref<Exception> exception) {
  if (exception->trace.empty()) exception->trace.push_back(context.site);
  return exception;
}

Ref<Exception> translate_current_exception() {
  try {
    throw;
  } catch (const Raised& raised) {
    return caught(raised);
  } catch (const Error& error) {
    return caught(error);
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
  for (const Value& argument : args_) visit({Reference::Via::kUnnamed, argument});
  if (misspelling_) visit({Reference::Via::kUnnamed, misspelling_->type});
  visit({Reference::Via::kAttribute, cause, {}, "__cause__"});
  visit({Reference::Via::kAttribute, during, {}, "__context__"});
  traverse_attributes(attributes_, visit);
}

void Exception::drop_references() {
  args_.clear();
  misspelling_.reset();
  cause = during = Value::none();
}

std::vector<Value>& Exception::args() {
  if (std::optional<Misspelling> pending = std::exchange(misspelling_, std::nullopt)) {
    std::ranges::copy(pending->type.as<Type>().method_names(),
                      std::back_inserter(pending->candidates));
    args_[0] = make_str(str(args_[0]) + suggest(pending->name.text(), pending->candidates));
  }
  return args_;
}

void Exception::suggest_attribute(const Value& owner, Symbol name) {
  const Type& owner_type = type_of(owner);
  misspelling_ = {name, Value(owner_type), owner_type.property_names(owner)};
}

std::string Exception::message() const { return str(Value(*this)); }

bool Exception::is_a(const ErrorClass& other) const {
  return type().derives_from(exception_type(other));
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

void raise_stop_iteration(const Value& result) {
  throw_exception(kStopIteration, result.is_none() ? std::vector<Value>() : std::vector{result});
}

Ref<Exception> catch_exception() { return with_trace(translate_current_exception()); }

Ref<Exception> caught(const Raised& raised) { return with_trace(raised.exception); }

Ref<Exception> caught(const Error& error) {
  Ref<Exception> exception = with_message(error.error_class(), error.what());
  exception->diagnostic = error.diagnostic();
  return with_trace(std::move(exception));
}

}  // namespace tsh::interp
