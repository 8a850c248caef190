#pragma once

// What --report writes. docs/shell.md gives the format.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/explore/copies.h"
#include "interp/explore/memory.h"
#include "runtime/base/diagnostic.h"

namespace tsh::interp {

// A diagnostic that was shown to the user.
struct Finding {
  bool is_error;
  std::string name;  // A warning's tag, or an error's class.
  Diagnostic diagnostic;
  std::vector<Site> trace;  // Where it arose, then each call that led there.
};

std::string json_report(std::span<const Finding> findings, const CopyLedger& copies,
                        std::span<const LineMemory> memory, std::optional<int> rank = {});

}  // namespace tsh::interp
