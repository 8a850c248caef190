#include "interp/values/native.h"

#include <algorithm>
#include <memory>

#include "interp/values/attributes.h"
#include "interp/values/errors.h"
#include "interp/values/protocol.h"
#include "interp/values/signature.h"

namespace tsh::interp {
namespace {

class Native final : public Callable {
 public:
  Native(std::string_view name, std::string_view signature,
         std::function<Value(const Bound&)> function, const Type* receiver)
      : name_(name), text_(signature), function_(std::move(function)), receiver_(receiver) {}

  std::string_view name() const override { return name_; }
  bool is_method() const override { return receiver_ != nullptr; }

  Value call(const Arguments& arguments) const override {
    const Signature& expected = signature();
    if (receiver_ != nullptr) check_receiver(arguments.positional);

    const auto& [positional, names, values] = arguments;
    const Ref<const BindingPlan> plan = expected.plan(positional.size(), names);
    if (plan && plan->fault != BindingPlan::Fault::kNone)
      refuse(expected.describe_fault(*this, *plan, receiver_count()));

    Bound bound{};
    const size_t taken = std::min(positional.size(), expected.positional_count);
    for (size_t i = 0; i < expected.parameters.size(); ++i)
      bound.named[i] = i < taken ? &positional[i] : &expected.parameters[i].default_value;
    bound.rest.positional = positional.subspan(taken);
    if (expected.has_var_keyword) {
      bound.rest = {bound.rest.positional, names, values};
    } else {
      for (size_t i = 0; i < names.size(); ++i) bound.named[plan->targets[i]] = &values[i];
    }
    return function_(bound);
  }

  std::vector<std::string_view> keywords() const override {
    return signature().keywords(receiver_count());
  }

 private:
  const Signature& signature() const {
    if (!signature_) signature_ = std::make_unique<Signature>(text_);
    return *signature_;
  }

  void check_receiver(std::span<const Value> positional) const {
    if (!positional.empty() && type_of(positional[0]).derives_from(*receiver_)) return;
    refuse(fmt::format("must be called on a value of type {}, not on {}", receiver_->name(),
                       positional.empty() ? "nothing" : type_name(positional[0])));
  }

  size_t receiver_count() const { return receiver_ != nullptr ? 1 : 0; }

  [[noreturn]] void refuse(const std::string& complaint) const {
    const std::string owner = receiver_ != nullptr ? std::string(receiver_->name()) + "." : "";
    std::string usage;
    for (size_t i = 0; i < text_.size(); ++i) {
      usage += text_[i];
      if (text_[i] == '=' && (i + 1 == text_.size() || text_[i + 1] == ',')) usage += "...";
    }
    throw TypeError("{0}{1}() {2}\nits signature is {0}{1}({3})", owner, name_, complaint, usage);
  }

  std::string_view name_;
  std::string_view text_;
  std::function<Value(const Bound&)> function_;
  const Type* receiver_;
  mutable std::unique_ptr<Signature> signature_;
};

class BuiltinFunctionType : public Type {
 public:
  explicit BuiltinFunctionType(std::string_view name = "builtin_function_or_method") : Type(name) {}

  std::string repr(const Value& self) const override {
    if (const auto* bound = self.try_as<BoundMethod>()) {
      return fmt::format("<built-in method {} of {} object>", bound->name(),
                         type_name(bound->receiver));
    }
    return fmt::format("<built-in function {}>", self.as<Callable>().name());
  }

  uint64_t hash(const Value& self) const override {
    const auto* bound = self.try_as<BoundMethod>();
    return Type::hash(bound != nullptr ? bound->method : self);
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    const auto* a = left.try_as<BoundMethod>();
    const auto* b = right.try_as<BoundMethod>();
    if (a == nullptr || b == nullptr) return {};
    return equality_result(op,
                           identical(a->method, b->method) && identical(a->receiver, b->receiver));
  }

  Value get_property(const Value& self, Symbol name) const override {
    const auto* bound = self.try_as<BoundMethod>();
    if (bound != nullptr && name.text() == "__self__") return bound->receiver;
    return Type::get_property(self, name);
  }

  Value bind(const Value& self, const Value& instance, const Type& /*owner*/) const override {
    const Callable& function = self.as<Callable>();
    return instance.present() && function.is_method() ? bind_method(function, instance) : self;
  }
};

// Of a script's function, whose attributes it shows.
class MethodType final : public BuiltinFunctionType {
 public:
  MethodType() : BuiltinFunctionType("method") {}

  std::string repr(const Value& self) const override {
    const BoundMethod& bound = self.as<BoundMethod>();
    return fmt::format("<bound method {} of {}>", bound.qualname(), interp::repr(bound.receiver));
  }

  Value get_property(const Value& self, Symbol name) const override {
    const BoundMethod& bound = self.as<BoundMethod>();
    if (name.text() == "__self__") return bound.receiver;
    if (name.text() == "__func__") return bound.method;
    return type_of(bound.method).get_property(bound.method, name);
  }

  Value deep_copy(const Value& self, const Value& memo) const override {
    const BoundMethod& bound = self.as<BoundMethod>();
    return bind_method(bound.method.as<Callable>(), interp::deep_copy(bound.receiver, memo));
  }
};

}  // namespace

const Type& Callable::type() const { return the_type<BuiltinFunctionType>(); }

const Type& BoundMethod::type() const {
  return instance_dict_of(method) != nullptr ? the_type<MethodType>() : Callable::type();
}

Value BoundMethod::call(const Arguments& arguments) const {
  return call_with_first(method, receiver, arguments);
}

void BoundMethod::traverse(const ReferenceVisitor& visit) const {
  visit({Reference::Via::kAttribute, receiver, {}, "__self__"});
  visit({Reference::Via::kAttribute, method, {}, "__func__"});
}

Value call_with_first(const Value& callee, const Value& first, const Arguments& arguments) {
  std::vector<Value> positional;
  positional.reserve(arguments.positional.size() + 1);
  positional.push_back(first);
  positional.insert(positional.end(), arguments.positional.begin(), arguments.positional.end());
  return call_function(callee, {positional, arguments.keyword_names, arguments.keyword_values});
}

Ref<Callable> make_native(std::string_view name, std::string_view signature,
                          std::function<Value(const Bound&)> function, const Type* receiver) {
  return make_ref<Native>(name, signature, std::move(function), receiver);
}

Ref<Callable> make_native(const NativeDefinition& definition, const Type* receiver) {
  return make_native(definition.name, definition.signature, definition.function, receiver);
}

Value bind_method(const Callable& method, Value receiver) {
  return make_ref<BoundMethod>(method, std::move(receiver));
}

}  // namespace tsh::interp
