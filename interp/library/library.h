#pragma once

#include <string>
#include <vector>

#include "interp/eval/interpreter.h"
#include "interp/values/module.h"

namespace tsh::interp {

// Everything that tensorsh offers a script. A bare name is one of our own functions or Python's
// builtin, else torch.NAME, else the tensor method.
class Library final : public Environment {
 public:
  explicit Library(std::vector<std::string> argv);

  // Adds a bare name, before any script runs.
  void define(std::string_view name, Value value);

  Value find_builtin(Symbol name) override;
  std::vector<std::string_view> builtin_names() override;
  std::string why_left_out(Symbol name) override;
  std::string explain_missing(Symbol name) override;
  Value import_module(std::string_view name) override;

 private:
  Value import_top_level(std::string_view name);

  std::vector<std::string> argv_;
  Module own_names_{"tensorsh"};
  Module imported_{"modules"};  // Each of Python's is made when it is first imported.
};

}  // namespace tsh::interp
