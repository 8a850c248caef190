#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "interp/syntax/symbol.h"
#include "interp/values/value.h"

namespace tsh::interp {

// A call's arguments, borrowed from the caller for its duration. A method's receiver comes first.
struct Arguments {
  std::span<const Value> positional;
  std::span<const Symbol> keyword_names;  // No name stands twice.
  std::span<const Value> keyword_values;
};

class Callable : public Object {
 public:
  static constexpr Kind kKind = Kind::kCallable;
  Kind kind() const final { return kKind; }

  // builtin_function_or_method, unless overridden.
  const Type& type() const override;

  virtual std::string_view name() const = 0;
  virtual Value call(const Arguments& arguments) const = 0;

  // The keywords that it accepts, for completion.
  virtual std::vector<std::string_view> keywords() const { return {}; }

  // With the class or function around it, as in "Linear.forward".
  virtual std::string_view qualname() const { return name(); }
  // Whether a class that has it as an attribute passes it the instance.
  virtual bool is_method() const { return is_script_function_; }

  virtual bool is_generator_function() const { return false; }

  // These are not virtual, because the evaluator tests them on every call.
  bool is_script_function() const { return is_script_function_; }  // Made by `def` or `lambda`.
  bool is_bound_method() const { return is_bound_method_; }

 protected:
  bool is_script_function_ = false;
  bool is_bound_method_ = false;
};

}  // namespace tsh::interp
