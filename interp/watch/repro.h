#pragma once

// What --repro writes: a finding as a few lines that run on tensorsh and on PyTorch. The tensors
// have the program's layouts, but other values, and plain operations stand for its layers.

#include <string>

#include "interp/shell/json_report.h"
#include "interp/watch/uses.h"
#include "interp/watch/writes.h"

namespace tsh::interp::watch {

// These give statements.
std::string repro_of_write(const PlannedWrite& write, bool is_refused = false);
std::string repro_of_lost_write(const Step& copy);
std::string repro_of_overwritten(const Use& use, bool is_hidden);
std::string repro_of_view(const Tensor& tensor, IntSpan sizes);
std::string repro_of_second_pass();
// For a write that autograd refuses.
std::string repro_of_refusal(bool is_of_view, ViewKind kind, bool is_use_after_write);

// The whole script, or empty if there are no statements.
std::string repro_script(const Finding& finding, const std::string& statements);

}  // namespace tsh::interp::watch
