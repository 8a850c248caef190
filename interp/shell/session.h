#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "interp/explore/explorer.h"
#include "interp/shell/json_report.h"
#include "interp/shell/options.h"
#include "interp/shell/script.h"
#include "runtime/core/context.h"

namespace tsh::interp {

struct Outcome {
  int status = kExitSuccess;
  bool exit_requested = false;              // SystemExit was raised.
  std::chrono::nanoseconds running_time{};  // Of a run that succeeded, without parsing and echo.
};

// One set of variables, and all that surrounds running code against them: the echo, the trace and
// the diagnostics. A script and the REPL differ only in where their sources come from.
//
// It owns the process's warning handler, so there is one at a time.
class Session final : private StatementObserver {
 public:
  // Throws if the device cannot be used.
  Session(Options options, std::vector<std::string> argv);
  ~Session() override;

  // Reports whatever goes wrong, and throws nothing.
  Outcome run(const Source& source);
  Outcome run(const Script& script);

  // Gives what --copies, --memory and --report ask for. Throws if the report cannot be written.
  void finish();

  // Forgets every variable and every setting that code has changed.
  void reset();

  const Options& options() const { return options_; }
  void set_trace(bool trace) { options_.trace = trace; }

  Library& library() { return workspace_->library; }
  Interpreter& interpreter() { return workspace_->interpreter; }
  Explorer& explorer() { return workspace_->explorer; }

  // Told of each top-level statement that succeeds. `value` is absent unless it had one to echo.
  std::function<void(SourceRange statement, const Value& value)> on_success;
  // Told of each that began to run and then failed or was stopped.
  std::function<void(SourceRange statement)> on_failure;

 private:
  struct Workspace {
    Workspace(const std::vector<std::string>& argv, const Options& options);

    Library library;
    Interpreter interpreter;
    Explorer explorer;
  };

  void starting(SourceRange statement) override;
  void finished(SourceRange statement, const Value& value) override;
  void failed_as_recorded(const Exception& exception) override;
  void skipping(const Skipped& skipped) override;
  void end_failed_statement();
  void end_trace(const Value& value);
  Outcome report_exception(const Exception& exception);
  void handle_warning(const Warning& warning);

  Options options_;
  std::vector<std::string> argv_;
  std::unique_ptr<Workspace> workspace_;
  std::optional<SourceRange> traced_;      // The running statement, until its echo.
  std::optional<SourceRange> unfinished_;  // The same, until after its echo.
  int status_ = kExitSuccess;              // Of the present run, so far.
  std::chrono::steady_clock::time_point started_;
  std::chrono::nanoseconds running_time_{};
  std::set<std::tuple<uint32_t, uint32_t, std::string_view>> warned_;  // Site and tag.
  bool has_offered_watch_ = false;
  std::vector<Finding> findings_;  // Kept for --report alone.
};

}  // namespace tsh::interp
