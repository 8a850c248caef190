#pragma once

// The explorer's answers, as text. Names in their arguments have not been escaped.

#include <span>
#include <string>

#include "interp/explore/names.h"
#include "interp/explore/picture_labels.h"
#include "interp/explore/report.h"

namespace tsh::interp {

// Starts the last line of report_overlap for two tensors, which `watch` may have to replace.
inline constexpr std::string_view kVerdictLabel = "PyTorch's own check";

// The width of the column of source text in a report.
inline constexpr int kCodeWidth = 26;

struct Scope {
  const Interpreter& interpreter;
  Terminal terminal;
};

// echo.cpp
std::string echo_value(const Value& value, const Scope& scope);
std::string summarise_value(const Value& value);

// info.cpp
std::string report_info(const Named& subject, const Scope& scope);

// overlap.cpp
std::string report_overlap(const Named& a, const Named& b, const Scope& scope);
// Whether each index of two tensors on one storage is the same element in both.
bool address_alike(const Tensor& a, const Tensor& b);
// Whether the solver found an overlap. Raises if it could not decide.
bool is_overlapping(const Overlap& overlap);

// aliases.cpp. `everything` says that `tensors` has every name in scope on their storages. The
// advice depends on reference counts, so `borrowed` must list each further reference that the
// caller itself holds to one of the tensors.
std::string report_aliases(std::span<const Named> tensors, bool everything, const Scope& scope,
                           std::span<const RefCounted* const> borrowed = {});

// idle_bytes.cpp
struct IdleBytes {
  std::string fact;  // Empty if the tensors may use all of their storage.
  std::string help;
  std::vector<std::string> statements;  // Code that follows `help`.
};
// `group` lies on one storage. `only_named` says that nothing else refers to their tensors.
IdleBytes idle_bytes(std::span<const Named> group, bool everything, bool only_named);

// draw_terminal.cpp and draw_svg.cpp. One picture for each storage among `tensors`.
std::string draw_in_terminal(std::span<const Named> tensors, Terminal terminal, Labels labels);
std::string draw_as_svg(std::span<const Named> tensors, Labels labels);

// why.cpp
std::string report_why(const Named& subject, const Scope& scope);
// The code of one step, without that of the steps before it.
std::string own_code(const Step& step);
// "z is a copy of x, in storage #2".
std::string origin_in_brief(const Named& subject, const StepOwners& owners);

// writes.cpp
std::string report_writes(const Named& subject, const Scope& scope);

}  // namespace tsh::interp
