#pragma once

#include <string>
#include <vector>

#include "interp/library/torch/op_table.h"
#include "interp/values/module.h"

namespace tsh::interp {

// A module that also has the variants whose form is among `forms`. Making them all would be half of
// start-up, so each is made when it is first looked up.
class OpModule final : public Module {
 public:
  OpModule(std::string name, Forms forms) : Module(std::move(name)), forms_(forms) {}

  Value find(Symbol name) const override;
  std::vector<std::string_view> names() const override;

 private:
  Forms forms_;
  mutable SymbolMap<Value> variants_;  // Absent for a name that is known to be none.
};

}  // namespace tsh::interp
