#pragma once

// The warnings and explained errors, shown on standard error as they are found.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "interp/eval/scope_exit.h"
#include "interp/shell/json_report.h"
#include "interp/shell/options.h"
#include "interp/watch/places.h"
#include "runtime/core/context.h"

namespace tsh::interp::watch {

// Gives the statements of a script that has the same fault. See repro.h.
using Reproducer = std::function<std::string()>;

class Findings {
 public:
  Findings(Options options, std::optional<int> rank) : options_(std::move(options)), rank_(rank) {}

  // Runs one of the runtime's checks as if at `where`, and takes its warnings.
  template <typename Check>
  void check(const Where& where, const Reproducer& reproducer, Check run) {
    const ScopeExit restore([site = context.site, callers = context.callers] {
      context.site = site;
      context.callers = callers;
      context.on_warning = nullptr;
    });
    where.enter();
    const auto take = [&](const Warning& warning) { add_warning(warning, where, reproducer); };
    context.on_warning = std::cref(take);
    run();
  }

  void add_error(Diagnostic diagnostic, const Where& where, const std::string& script,
                 std::string_view error_class = "RuntimeError");
  // These two write to standard error, but record no finding.
  void show_note(std::string_view message, Site site) const;
  void show(std::string_view text) const;

  std::span<const Finding> all() const { return findings_; }
  int64_t warning_count() const;
  std::optional<int> rank() const { return rank_; }
  // The whole script for the first finding, or empty.
  const std::string& repro() const { return repro_; }

 private:
  void add_warning(const Warning& warning, const Where& where, const Reproducer& reproducer);
  const Finding& add(Finding finding, const Where& where, const Reproducer& reproducer);

  Options options_;
  std::optional<int> rank_;
  std::vector<Finding> findings_;
  std::set<std::tuple<uint32_t, uint32_t, uint32_t, std::string_view>> warned_;
  std::string repro_;
};

}  // namespace tsh::interp::watch
