#include "interp/eval/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "interp/eval/generator.h"
#include "interp/values/aliasing_lints.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/dict.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

class FunctionType final : public Type {
 public:
  FunctionType() : Type("function") {}

  std::string repr(const Value& self) const override {
    return fmt::format("<function {}>", self.as<Function>().qualname());
  }

  Value get_property(const Value& self, Symbol name) const override {
    if (Value own = Type::get_property(self, name); own.present()) return own;
    if (name.text() == "__module__") return make_str(self.as<Function>().module_name());
    return name.text() == "__doc__" ? self.as<Function>().docstring() : Value();
  }

  Value bind(const Value& self, const Value& instance, const Type& /*owner*/) const override {
    return instance.present() ? bind_method(self.as<Function>(), instance) : self;
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    std::vector<std::string_view> names = Type::property_names(self);
    names.insert(names.end(), {"__name__", "__doc__"});
    return names;
  }
};

bool is_cell(const ast::Function::Parameter& parameter) {
  return parameter.name->storage == ast::Name::Storage::kCell;
}

}  // namespace

const Type& Function::type() const { return the_type<FunctionType>(); }

Function::Function(const ast::Function& code, Frame& enclosing)
    : machine_(enclosing.machine()),
      code_(code),
      has_cells_(!code.layout.captures.empty() || std::ranges::any_of(code.parameters, is_cell)) {
  is_script_function_ = true;
  signature_.parameters.reserve(code.named_count());
  for (size_t i = 0; i < code.named_count(); ++i) {
    const ast::Expr* fallback = code.parameters[i].default_value;
    signature_.add({code.layout.slot_names[i], fallback == nullptr,
                    fallback != nullptr ? enclosing.evaluate(*fallback) : Value()});
  }
  signature_.positional_only_count = code.positional_only_count;
  signature_.positional_count = code.positional_count;
  signature_.has_var_positional = code.has_var_positional;
  signature_.has_var_keyword = code.has_var_keyword;
  for (const auto& capture : code.layout.captures) {
    cells_.push_back(enclosing.cell_in(capture.outer_slot));
  }
}

Value Function::call(const Arguments& arguments) const {
  const ValueWindow positional(machine_.values, arguments.positional.size());
  const ValueWindow keywords(machine_.values, arguments.keyword_values.size());
  std::ranges::copy(arguments.positional, positional.items().begin());
  std::ranges::copy(arguments.keyword_values, keywords.items().begin());
  return call_consuming({positional.items(), arguments.keyword_names, keywords.items()});
}

[[gnu::always_inline]] inline void Function::bind(const OwnedArguments& arguments,
                                                  std::span<Value> slots) const {
  const auto& [positional, names, values] = arguments;
  const Ref<const BindingPlan> plan = signature_.plan(positional.size(), names);
  if (plan && plan->fault != BindingPlan::Fault::kNone) refuse(*plan);
  const size_t taken = std::min(positional.size(), signature_.positional_count);
  for (size_t i = 0; i < taken; ++i) slots[i].fill(std::move(positional[i]));
  for (size_t i = taken; i < signature_.parameters.size(); ++i)
    slots[i].fill(Value(signature_.parameters[i].default_value));
  if (plan || code_.has_var_positional || code_.has_var_keyword)
    bind_rest(positional.subspan(taken), plan.get(), values, slots);
}

// `plan` is null if there are no keywords.
[[gnu::noinline]] void Function::bind_rest(std::span<Value> extra, const BindingPlan* plan,
                                           std::span<Value> keyword_values,
                                           std::span<Value> slots) const {
  if (code_.has_var_positional) {
    slots[signature_.parameters.size()] =
        interp::make_tuple(extra.size(), [&](size_t i) { return std::move(extra[i]); });
  }
  if (code_.has_var_keyword) slots[code_.parameters.size() - 1] = make_ref<Dict>();
  for (size_t i = 0; plan != nullptr && i < keyword_values.size(); ++i) {
    if (plan->targets[i] != BindingPlan::kToRest) {
      slots[plan->targets[i]] = std::move(keyword_values[i]);
    } else {
      slots[code_.parameters.size() - 1].as<Dict>().set(str_of(plan->keywords[i]),
                                                        std::move(keyword_values[i]));
    }
  }
}

[[gnu::noinline]] void Function::refuse(const BindingPlan& plan) const {
  const auto& parameters = signature_.parameters;
  const size_t most = signature_.positional_count;
  const bool hints = plan.fault == BindingPlan::Fault::kTooMany && most < parameters.size();
  throw TypeError(
      "{}() {}{}", qualname(), signature_.describe_fault(*this, plan),
      hints ? fmt::format("\n'{}' can be given only by keyword", parameters[most].name.text())
            : "");
}

[[gnu::noinline]] void Function::fill_cells(std::span<Value> slots) const {
  for (size_t i = 0; i < code_.parameters.size(); ++i) {
    if (is_cell(code_.parameters[i])) slots[i] = make_ref<Cell>(std::move(slots[i]));
  }
  for (size_t i = 0; i < cells_.size(); ++i) slots[code_.layout.captures[i].slot] = cells_[i];
}

[[gnu::always_inline]] inline Value Function::run(std::span<Value> slots) const {
  Value result = machine_.run_call(code_.layout, [&] {
    if (code_.is_library_method) context.callers.method = method_name(slots[0]);
    return Frame(machine_, code_.layout, slots).run_body(code_.body);
  });
  for (const Value& parameter : slots.first(signature_.parameters.size())) {
    if (parameter.is(Kind::kTensor) && parameter.counted()->use_count() == 1)
      warn_if_write_is_unread(parameter, context.site);
  }
  return result;
}

[[gnu::flatten]] Value Function::call_consuming(const OwnedArguments& arguments) const {
  const ast::FrameLayout& layout = code_.layout;
  const ValueWindow slots(machine_.values, layout.slot_names.size());
  bind(arguments, slots.items());
  if (has_cells_) fill_cells(slots.items());
  return code_.is_generator ? make_generator(code_, machine_, slots.items()) : run(slots.items());
}

// By the receiver's own class, as in "BatchNorm2d.forward", whichever base has the method.
[[gnu::noinline]] const char* Function::method_name(const Value& first_slot) const {
  const auto* cell = first_slot.try_as<Cell>();
  const Value& receiver = cell != nullptr ? cell->value : first_slot;
  const std::string_view owner = is_class_instance(receiver) ? type_name(receiver) : "";
  if (owner.empty()) return qualname().data();
  if (!latest_method_name_.starts_with(owner) || latest_method_name_[owner.size()] != '.')
    latest_method_name_ = Symbol(fmt::format("{}.{}", owner, name())).text();
  return latest_method_name_.data();
}

std::vector<std::string_view> Function::keywords() const { return signature_.keywords(); }

Value Function::docstring() const { return docstring_of(code_.body, machine_); }

Value docstring_of(const ast::Block& body, const Machine& machine) {
  const ast::Stmt& first = *body.front();
  if (first.kind != ast::StmtKind::kExpression) return Value::none();
  const ast::Expr& expression = *first.as<ast::Expression>().value;
  if (expression.kind != ast::ExprKind::kLiteral) return Value::none();
  const Value& constant = machine.constants[expression.as<ast::Literal>().slot];
  return constant.is(Kind::kStr) ? constant : Value::none();
}

void Function::traverse(const ReferenceVisitor& visit) const {
  for (const Signature::Parameter& parameter : signature_.parameters)
    visit({Reference::Via::kCapture, parameter.default_value, {}, parameter.name.text()});
  for (size_t i = 0; i < cells_.size(); ++i) {
    const Symbol captured = code_.layout.slot_names[code_.layout.captures[i].slot];
    visit({Reference::Via::kCapture, cells_[i], {}, captured.text()});
  }
  traverse_attributes(attributes_, visit);
}

}  // namespace tsh::interp
