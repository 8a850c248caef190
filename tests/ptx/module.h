#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "tests/ptx/memory.h"
#include "tests/ptx/program.h"

namespace tsh::ptx {

// The PTX of one .cu file. A function is decoded, and a variable made, when it is first asked for.
class Module {
 public:
  Module(std::string_view text, Memory& memory);  // Both must outlive it.

  const Function& function(std::string_view name);
  std::optional<uint64_t> address_of_global(std::string_view name);
  // From its first qualifier on. Empty if the module has no such variable in shared memory.
  std::string_view declaration_of_shared(std::string_view name) const;

 private:
  Memory& memory_;
  // Each text runs from the declaration to the end of the module.
  std::map<std::string_view, std::string_view> function_texts_;
  std::map<std::string_view, std::string_view> global_texts_;
  std::map<std::string_view, std::string_view> shared_texts_;
  std::map<std::string_view, Function> functions_;
  std::map<std::string_view, uint64_t> globals_;
};

}  // namespace tsh::ptx
