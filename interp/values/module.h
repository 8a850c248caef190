#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/values/type.h"

namespace tsh::interp {

class Module : public Object {
 public:
  const Type& type() const override;

  explicit Module(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  virtual void define(std::string_view name, Value value);
  void define_functions(std::initializer_list<NativeDefinition> functions);
  virtual Value find(Symbol name) const;  // Absent if there is none.
  virtual std::vector<std::string_view> names() const { return names_; }

  // For a name that is missing here: empty unless the real module has it.
  std::function<std::string(std::string_view name)> why_left_out;

 private:
  std::string name_;
  SymbolMap<Value> members_;
  std::vector<std::string_view> names_;
};

}  // namespace tsh::interp
