#pragma once

#include "interp/eval/globals.h"
#include "interp/values/module.h"

namespace tsh::interp {

class Machine;

// Where a module comes from. It may have a native part, a source, or both.
struct ModuleSpec {
  const Module* native = nullptr;
  std::optional<std::string> source;
  std::string file;         // What diagnostics call the source.
  bool is_library = false;  // Part of tensorsh, and not the user's.
};

// A module as the scripts of one interpreter see it.
//
// A module of the library costs nothing until it is used. Its source is run when a name is not in
// the native part, and its own imports when their names are first read.
class ScriptModule final : public Module {
 public:
  ScriptModule(Machine& machine, std::string name, uint32_t of_number, ModuleSpec spec);

  void traverse(const ReferenceVisitor& visit) const override;
  void define(std::string_view name, Value value) override;
  Value find(Symbol name) const override;
  std::vector<std::string_view> names() const override;

  void run_source();  // Does nothing the second time.
  // The global, if it is bound or its import is deferred. Otherwise absent.
  Value global(Symbol name);

  const uint32_t number;  // Its position among the machine's modules.
  const bool is_library;
  Globals globals;

 private:
  Value find_member(Symbol name);

  Machine& machine_;
  ModuleSpec spec_;
};

// The value that an import binds.
Value perform_import(Machine& machine, const ast::ImportItem& item);

}  // namespace tsh::interp
