#pragma once

// Functions written in C++ and declared by a Python signature:
//
//   make_native("round", "number, ndigits=None", [](const Bound& args) { ... args[1] ... });
//
// A signature may hold `/`, `*`, `*rest` and `**rest` with Python's meaning, though beside `**rest`
// every named parameter is positional. A default is None, True, False, a number, 'text' without a
// comma, or nothing at all: `key=` is absent when omitted. Signatures are read on first use.

#include <array>
#include <functional>
#include <string_view>

#include "interp/values/callable.h"

namespace tsh::interp {

// A call's arguments, matched with the parameters.
struct Bound {
  static constexpr size_t kMaxParameters = 10;

  // The named parameters, in the signature's order; starred ones are not counted.
  const Value& operator[](size_t position) const { return *named[position]; }

  std::array<const Value*, kMaxParameters> named;
  Arguments rest;  // What `*rest` and `**rest` took.
};

using NativeFunction = Value (*)(const Bound& args);

struct NativeDefinition {
  std::string_view name;
  std::string_view signature;
  NativeFunction function;
};

// `name` and `signature` must outlive the function. Given `receiver`, it is a method of that type.
Ref<Callable> make_native(std::string_view name, std::string_view signature,
                          std::function<Value(const Bound&)> function,
                          const Type* receiver = nullptr);
Ref<Callable> make_native(const NativeDefinition& definition, const Type* receiver = nullptr);

// A method together with its receiver.
class BoundMethod final : public Callable {
 public:
  BoundMethod(const Callable& unbound, Value self) : method(unbound), receiver(std::move(self)) {
    is_bound_method_ = true;
  }

  const Type& type() const override;
  std::string_view name() const override { return method.as<Callable>().name(); }
  std::string_view qualname() const override { return method.as<Callable>().qualname(); }
  std::vector<std::string_view> keywords() const override {
    return method.as<Callable>().keywords();
  }
  Value call(const Arguments& arguments) const override;
  void traverse(const ReferenceVisitor& visit) const override;

  const Value method;
  const Value receiver;
};

Value bind_method(const Callable& method, Value receiver);
// Calls `callee` with `first` before the other arguments.
Value call_with_first(const Value& callee, const Value& first, const Arguments& arguments);

}  // namespace tsh::interp
