#include "interp/eval/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "interp/values/dict.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/tensor_pitfalls.h"

namespace tsh::interp {
namespace {

class FunctionType final : public Type {
 public:
  FunctionType() : Type("function") {}

  std::string repr(const Value& self) const override {
    return fmt::format("<function {}>", self.as<Function>().name());
  }

  Value get_property(const Value& self, Symbol name) const override {
    return name.text() == "__doc__" ? self.as<Function>().docstring() : Value();
  }

  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {"__name__", "__doc__"};
  }
};

std::string_view plural(size_t count) { return count == 1 ? "" : "s"; }

}  // namespace

const Type& Function::class_type() { return the_type<FunctionType>(); }

Function::Function(const ast::Function& code, Frame& enclosing)
    : machine_(enclosing.machine()), code_(code), defaults_(code.named_count()) {
  is_script_function_ = true;
  for (size_t i = 0; i < defaults_.size(); ++i) {
    if (const ast::Expr* value = code.parameters[i].default_value) {
      defaults_[i] = enclosing.evaluate(*value);
    }
  }
  for (const auto& capture : code.layout.captures) {
    cells_.push_back(enclosing.cell_in(capture.outer_slot));
  }
}

Value Function::call(const Arguments& arguments) const {
  const ValueWindow positional(machine_.values, arguments.positional.size());
  const ValueWindow keywords(machine_.values, arguments.keyword_values.size());
  std::copy(arguments.positional.begin(), arguments.positional.end(), positional.items().begin());
  std::copy(arguments.keyword_values.begin(), arguments.keyword_values.end(),
            keywords.items().begin());
  return call_consuming({positional.items(), arguments.keyword_names, keywords.items()});
}

Value Function::call_consuming(const OwnedArguments& arguments) const {
  const ast::FrameLayout& layout = code_.layout;
  const ValueWindow slots(machine_.values, layout.slot_names.size());
  bind_positional(arguments.positional, slots.items());
  if (code_.has_var_keyword || !arguments.keyword_names.empty()) {
    bind_keywords(arguments, slots.items());
  }
  bind_defaults(slots.items());
  for (size_t i = 0; i < code_.parameters.size(); ++i) {
    if (code_.parameters[i].name->storage != ast::Name::Storage::kCell) continue;
    slots[i] = make_ref<Cell>(machine_.cells, std::move(slots[i]));
  }
  for (size_t i = 0; i < cells_.size(); ++i) slots[layout.captures[i].slot] = cells_[i];
  Value result = machine_.run_call(
      [&] { return Frame(machine_, layout, slots.items()).run_function_body(code_.body); });
  for (const Value& parameter : slots.items().first(defaults_.size())) {
    if (parameter.is(Kind::kTensor)) warn_if_written_in_vain(parameter, current_site);
  }
  return result;
}

std::vector<std::string_view> Function::keywords() const {
  std::vector<std::string_view> names;
  for (size_t i = code_.positional_only_count; i < code_.named_count(); ++i) {
    names.push_back(code_.layout.slot_names[i].text());
  }
  return names;
}

Value Function::docstring() const {
  const ast::Stmt& first = *code_.body.front();
  if (first.kind != ast::StmtKind::kExpression) return Value::none();
  const ast::Expr& expression = *first.as<ast::Expression>().value;
  if (expression.kind != ast::ExprKind::kLiteral) return Value::none();
  const Value& constant = machine_.constants[expression.as<ast::Literal>().slot];
  return constant.is(Kind::kStr) ? constant : Value::none();
}

void Function::bind_positional(std::span<Value> given, std::span<Value> slots) const {
  const size_t count = std::min(given.size(), code_.positional_count);
  for (size_t i = 0; i < count; ++i) slots[i] = std::move(given[i]);
  const std::span<Value> extra = given.subspan(count);
  if (code_.has_var_positional) {
    slots[defaults_.size()] =
        make_tuple({std::make_move_iterator(extra.begin()), std::make_move_iterator(extra.end())});
  } else if (!extra.empty()) {
    fail_too_many(given.size());
  }
}

void Function::bind_keywords(const OwnedArguments& arguments, std::span<Value> slots) const {
  Value extra;
  if (code_.has_var_keyword) slots[code_.parameters.size() - 1] = extra = make_ref<Dict>();
  for (size_t i = 0; i < arguments.keyword_names.size(); ++i) {
    const Symbol keyword = arguments.keyword_names[i];
    Value value = std::move(arguments.keyword_values[i]);
    size_t slot = code_.positional_only_count;
    while (slot < defaults_.size() && code_.layout.slot_names[slot] != keyword) ++slot;
    if (slot == defaults_.size()) {
      if (!extra.present()) fail_unknown_keyword(keyword);
      extra.as<Dict>().set(make_str(std::string(keyword.text())), std::move(value));
    } else if (slots[slot].present()) {
      throw TypeError("{}() got multiple values for argument '{}'", name(), keyword.text());
    } else {
      slots[slot] = std::move(value);
    }
  }
}

void Function::bind_defaults(std::span<Value> slots) const {
  for (size_t i = 0; i < defaults_.size(); ++i) {
    if (slots[i].present()) continue;
    if (!defaults_[i].present()) fail_missing(slots);
    slots[i] = defaults_[i];
  }
}

void Function::fail_too_many(size_t given) const {
  const size_t most = code_.positional_count;
  const bool has_optional = most > 0 && defaults_[most - 1].present();
  const std::string way_out = most == defaults_.size()
                                  ? ""
                                  : fmt::format("\n'{}' can be given only by keyword",
                                                code_.layout.slot_names[most].text());
  throw TypeError("{}() takes {}{} positional argument{} but {} {} given{}", name(),
                  has_optional ? "at most " : "", most, plural(most), given,
                  given == 1 ? "was" : "were", way_out);
}

void Function::fail_unknown_keyword(Symbol keyword) const {
  for (size_t i = 0; i < code_.positional_only_count; ++i) {
    if (code_.layout.slot_names[i] != keyword) continue;
    throw TypeError("{}() takes '{}' only by position, not as a keyword", name(), keyword.text());
  }
  throw TypeError("{}() got an unexpected keyword argument '{}'{}", name(), keyword.text(),
                  suggest(keyword.text(), keywords()));
}

void Function::fail_missing(std::span<const Value> slots) const {
  std::string names;
  size_t count = 0;
  for (size_t i = 0; i < defaults_.size(); ++i) {
    if (slots[i].present() || defaults_[i].present()) continue;
    names += fmt::format("{}'{}'", count++ == 0 ? "" : ", ", code_.layout.slot_names[i].text());
  }
  throw TypeError("{}() is missing {} required argument{}: {}", name(), count, plural(count),
                  names);
}

}  // namespace tsh::interp
