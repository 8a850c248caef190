#include "interp/shell/session.h"

#include <fmt/ranges.h>

#include <cstdio>
#include <cstring>
#include <ranges>
#include <utility>

#include "interp/explore/report.h"
#include "interp/explore/text.h"
#include "interp/library/torch/torch.h"
#include "interp/shell/console.h"
#include "interp/shell/diagnostics.h"
#include "interp/shell/user_tools.h"
#include "interp/system/files.h"
#include "interp/values/exception.h"
#include "kernels/cpu/cpu.h"

namespace tsh::interp {
namespace {

// Making the message runs `repr` on the script's values, which can fail in its turn.
std::string message_of(const Exception& exception) {
  try {
    return exception.message();
  } catch (...) {
    return fmt::format("its message cannot be shown ({})", catch_exception()->error_class.name);
  }
}

// As in CPython's handle_system_exit: None is success, an int is the status, and anything else is
// printed as an error.
int exit_status(const Exception& system_exit) {
  const std::vector<Value>& args = system_exit.args();
  if (args.empty() || (args.size() == 1 && args.front().is_none())) return kExitSuccess;
  if (args.size() == 1 && args.front().is_integral()) {
    return static_cast<uint8_t>(args.front().as_int());
  }
  const std::string message = message_of(system_exit);
  for (const std::string_view line : split_lines(message)) {
    write_error(escape_controls(line) + '\n');
  }
  return kExitFailure;
}

// For a script that has stopped at a missing feature: the others that it would meet, and how to run
// it all the same. Empty for code that is in no file.
std::string way_around(std::span<const SourceRange> trace, Interpreter& interpreter,
                       std::span<const std::string> argv) {
  const Source* script = locate(trace.back()).source;
  if (script == nullptr || argv.empty() || script->name != argv.front()) return "";
  constexpr size_t kMostListed = 10;
  std::vector<std::string> others;
  std::set<std::string_view> seen;
  for (const SourceRange site : interpreter.find_missing_features(*script)) {
    const bool is_this_one = site.contains(trace.front()) || trace.front().contains(site);
    if (seen.insert(text_of(site)).second && !is_this_one)
      others.push_back(fmt::format("{} on line {}", text_of(site), locate(site).line));
  }
  return fmt::format("{}\nto run it on PyTorch and get the same explanations: tensorsh watch {}",
                     others.empty() ? ""
                                    : "\nthe script also uses " + listed(others, kMostListed) +
                                          ", which tensorsh leaves out",
                     fmt::join(argv | std::views::transform(shell_quoted), " "));
}

}  // namespace

Session::Workspace::Workspace(const std::vector<std::string>& argv, const Options& options)
    : library(argv),
      interpreter(library),
      explorer(library, interpreter, [&options] { return output_terminal(options); }) {
  explorer.page = [&options](std::string_view help) { write_paged(help, options); };
}

Session::Session(Options options, std::vector<std::string> argv)
    : options_(std::move(options)), argv_(std::move(argv)) {
  if (options_.stable) context.stable_addresses = true;
  if (options_.threads > 0) kernels::cpu::set_thread_count(options_.threads);
  if (!options_.device.empty()) use_default_device(options_.device);
  workspace_ = std::make_unique<Workspace>(argv_, options_);
  context.on_warning = [this](const Warning& warning) { handle_warning(warning); };
}

Session::~Session() { context.on_warning = nullptr; }

Outcome Session::run(const Source& source) {
  running_time_ = {};
  status_ = kExitSuccess;
  try {
    interpreter().run(source, *this);
    return {.status = status_, .running_time = running_time_};
  } catch (...) {
    const Ref<Exception> exception = catch_exception();
    end_failed_statement();
    return report_exception(*exception);
  }
}

Outcome Session::run(const Script& script) {
  Outcome outcome;
  for (const Source* source : script) {
    outcome = run(*source);
    if (outcome.status != kExitSuccess || outcome.exit_requested) break;
  }
  return outcome;
}

void Session::reset() {
  workspace_.reset();
  reset_torch_settings();
  collector.is_enabled = true;
  if (!options_.device.empty()) use_default_device(options_.device);
  workspace_ = std::make_unique<Workspace>(argv_, options_);
}

void Session::starting(SourceRange statement) {
  traced_ = unfinished_ = statement;
  explorer().start_statement(options_.trace);
  started_ = std::chrono::steady_clock::now();
}

void Session::finished(SourceRange statement, const Value& value) {
  running_time_ += std::chrono::steady_clock::now() - started_;
  end_trace(value);  // First, so that the work of printing is not traced.
  const bool has_value = value.present() && !value.is_none();
  context.site = statement;  // Printing can fail too.
  if (has_value && !options_.quiet) write_output(explorer().echo(value));
  if (has_value && locate(statement).source->was_transcript)
    interpreter().set_global(Symbol("_"), value);
  unfinished_.reset();
  if (on_success) on_success(statement, has_value ? value : Value());
}

void Session::failed_as_recorded(const Exception& exception) {
  end_failed_statement();
  status_ = report_exception(exception).status;
}

void Session::skipping(const Skipped& skipped) {
  write_error(render_note(skipped.reason, skipped.range, error_terminal(options_)));
}

void Session::end_failed_statement() {
  end_trace({});
  const auto statement = std::exchange(unfinished_, std::nullopt);
  if (statement && on_failure) on_failure(*statement);
}

void Session::end_trace(const Value& value) {
  if (const auto statement = std::exchange(traced_, std::nullopt)) {
    write_output(explorer().finish_statement(*statement, value));
  }
}

Outcome Session::report_exception(const Exception& exception) {
  const ErrorClass& error_class = exception.error_class;
  if (&error_class == &kSystemExit) return {exit_status(exception), true};
  const bool interrupted = &error_class == &kKeyboardInterrupt;
  if (interrupted && is_terminal(stderr)) write_error("\n");  // After the echoed ^C.
  const std::string_view name = exception.type().name();
  std::string message = message_of(exception);
  if (is_missing_feature(error_class) && !std::exchange(has_offered_watch_, true))
    message += way_around(exception.trace, interpreter(), argv_);
  write_error(render_error(name, message, exception.trace, error_terminal(options_)));
  if (!options_.report.empty()) {
    findings_.push_back({/*is_error=*/true, std::string(name),
                         exception.diagnostic ? *exception.diagnostic : Diagnostic(message),
                         exception.trace});
  }
  return {interrupted ? kExitInterrupted : kExitFailure};
}

void Session::handle_warning(const Warning& warning) {
  if (options_.strict) {
    Diagnostic diagnostic = warning.diagnose();
    diagnostic.facts.front().text.insert(0, fmt::format("[{}] ", warning.tag));
    throw RuntimeError(std::move(diagnostic));
  }
  const SourceRange site = context.site;
  if (!warned_.emplace(site.begin, site.end, Symbol(warning.tag).text()).second) return;
  Diagnostic diagnostic = warning.diagnose();
  write_error(render_warning(warning.tag, diagnostic.text(), {&site, 1}, error_terminal(options_)));
  if (!options_.report.empty())
    findings_.push_back(
        {/*is_error=*/false, std::string(warning.tag), std::move(diagnostic), {site}});
}

void Session::finish() {
  const Terminal terminal = output_terminal(options_);
  if (options_.copies) write_output(report_copies(explorer().copies(), terminal));
  if (!options_.memory && options_.report.empty()) return;
  const std::vector<LineMemory> memory = survey_memory(interpreter().all_variables());
  if (options_.memory) write_output(report_memory(memory, terminal));
  if (options_.report.empty()) return;
  std::fflush(stdout);  // The report may go there too.
  write_file_atomically(options_.report, json_report(findings_, explorer().copies(), memory));
}

}  // namespace tsh::interp
