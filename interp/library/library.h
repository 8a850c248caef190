#pragma once

#include <filesystem>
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
  ModuleSpec find_module(std::string_view name) override;
  bool has_module(std::string_view name) override { return find_file(name).has_value(); }

 private:
  const Module* find_native(std::string_view name);
  // The file or the folder of one of the user's modules, which lie beside the script.
  std::optional<std::filesystem::path> find_file(std::string_view name) const;
  [[noreturn]] void refuse_module(std::string_view name);

  std::vector<std::string> argv_;
  Module own_names_{"tensorsh"};
  Module natives_{"modules"};  // Each of Python's is made when it is first imported.
};

}  // namespace tsh::interp
