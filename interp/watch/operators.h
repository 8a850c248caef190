#pragma once

// What one of PyTorch's operators does to memory, judged from its schema, its tags and its name. An
// operator outside `aten` gets defaults under which it raises no false alarm.

#include <optional>
#include <string>
#include <vector>

#include "interp/watch/records.h"
#include "runtime/gate/write.h"

namespace tsh::interp::watch {

struct Operator {
  explicit Operator(const Record& record);

  bool is_written(const Call::Argument& argument) const {
    return parameters.at(argument.parameter).is_written;
  }
  // Whether the call uses the argument's elements, and not only its layout.
  bool reads(const Call& call, const Call::Argument& argument) const;

  struct Parameter {
    std::string name;
    bool is_written;
  };

  std::string_view name;  // Without its namespace, as "add_".
  std::string family;     // The same for all its forms: "add" for add_ and _foreach_add_ too.
  std::vector<Parameter> parameters;  // Those that take tensors.
  bool is_view = false;
  bool is_relayout = false;  // It changes its argument's layout or flags, but no element.
  bool is_product = false;   // Of its last two arguments, as matrices.
  bool reads_only_layouts = false;
  bool picks_by_values = false;                // A mask or an index says which elements it writes.
  StepKind result_kind = StepKind::kComputed;  // For a result with a storage of its own.
  std::optional<Effect> effect;                // Of a write. Unset if it is not known.
};

}  // namespace tsh::interp::watch
