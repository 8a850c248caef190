#include "interp/values/module.h"

#include <fmt/core.h>

#include "interp/values/str.h"

namespace tsh::interp {
namespace {

class ModuleType final : public Type {
 public:
  ModuleType() : Type("module") {}

  std::string repr(const Value& self) const override {
    return fmt::format("<module '{}'>", self.as<Module>().name());
  }

  Value get_property(const Value& self, Symbol name) const override {
    const Module& module = self.as<Module>();
    if (Value member = module.find(name); member.present()) return member;
    return name.text() == "__name__" ? make_str(module.name()) : Value();
  }

  void set_property(const Value& self, Symbol name, const Value& item) const override {
    self.as<Module>().define(name.text(), item);
  }

  std::vector<std::string_view> property_names(const Value& self) const override {
    return self.as<Module>().names();
  }

  std::string why_left_out(const Value& self, Symbol name) const override {
    const auto* module = self.try_as<Module>();
    const std::string reason =
        module != nullptr && module->why_left_out ? module->why_left_out(name.text()) : "";
    return reason.empty() ? Type::why_left_out(self, name) : reason;
  }
};

}  // namespace

const Type& Module::type() const { return the_type<ModuleType>(); }

void Module::define(std::string_view name, Value value) {
  const Symbol symbol(name);
  if (!std::exchange(members_[symbol], std::move(value)).present()) names_.push_back(symbol.text());
}

void Module::define_functions(std::initializer_list<NativeDefinition> functions) {
  for (const NativeDefinition& function : functions) define(function.name, make_native(function));
}

Value Module::find(Symbol name) const {
  const Value* found = members_.find(name);
  return found != nullptr ? *found : Value();
}

}  // namespace tsh::interp
