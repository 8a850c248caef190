#pragma once

#include <string>
#include <string_view>

#include "interp/library/library.h"
#include "interp/library/torch/torch.h"
#include "interp/values/exception.h"
#include "runtime/core/context.h"

namespace tsh::interp {

struct Unobserved final : StatementObserver {
  void starting(SourceRange /*statement*/) override {}
  void finished(SourceRange /*statement*/, const Value& /*value*/) override {}
};

// The error or warning that `code` gives, or nothing.
inline std::string complaint_about(std::string_view code) {
  std::string complaint;
  context.on_warning = [&](const Warning& warning) { complaint = warning.diagnose().text(); };
  Library library({});
  Unobserved observer;
  try {
    Interpreter(library).run(add_source("example", std::string(code)), observer);
  } catch (const Raised& raised) {
    complaint = repr(raised.exception);
  }
  context.on_warning = nullptr;
  reset_torch_settings();
  return complaint;
}

}  // namespace tsh::interp
