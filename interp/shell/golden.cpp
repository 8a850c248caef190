#include "interp/shell/golden.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "interp/explore/text.h"
#include "interp/shell/console.h"
#include "interp/shell/diff.h"
#include "interp/shell/junit.h"
#include "interp/shell/process.h"
#include "interp/syntax/lexer.h"
#include "interp/syntax/parse_error.h"
#include "interp/system/files.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFlagsComment = "# flags:";
constexpr size_t kMaxDiagnosticLines = 20;
constexpr size_t kMaxOutputMebibytes = 16;

std::vector<fs::path> find_scripts(const fs::path& path) {
  std::vector<fs::path> scripts;
  const auto consider = [&](const fs::path& file) {
    if (file.extension() == ".tsc" && !fs::is_directory(file)) scripts.push_back(file);
  };
  if (fs::is_directory(path)) {
    for (const auto& entry : fs::recursive_directory_iterator(path)) consider(entry.path());
  } else if (fs::exists(path)) {
    consider(path);
  } else {
    throw UsageError(fmt::format("cannot test '{}': no such file or directory", path.string()));
  }
  if (scripts.empty()) throw UsageError(fmt::format("no .tsc scripts in '{}'", path.string()));
  std::ranges::sort(scripts);
  return scripts;
}

std::vector<std::string> own_flags(const std::string& text) {
  if (!text.starts_with(kFlagsComment)) return {};
  std::istringstream words(text.substr(0, text.find('\n')).substr(kFlagsComment.size()));
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

// Whether a script checks its own results, so that running it to the end proves something.
bool has_assertions(const std::string& text) {
  try {
    const std::string code = normalize_source(text);
    return std::ranges::any_of(tokenize(code, 0).list, [](const Token& token) {
      return token.kind <= TokenKind::kName &&
             (token.text.starts_with("assert") || token.text == "raise");
    });
  } catch (const ParseError&) {
    return false;
  }
}

// Whether a NAME.err with this text lets the script fail. An empty one does, which is how a new
// test declares a failure. One with only warnings and notes came from a script that succeeded.
bool allows_failure(std::string_view diagnostics) {
  const auto has = [&](std::string_view label) {
    return diagnostics.find(label) != std::string_view::npos;
  };
  return has(": error: ") || !(has(": warning[") || has(": note: "));
}

std::string shown(const fs::path& path) { return escape_controls(path.string()); }

std::string quote_diagnostics(std::string_view diagnostics) {
  std::vector<std::string_view> lines = split_lines(diagnostics);
  lines.resize(std::min(lines.size(), kMaxDiagnosticLines));
  std::string text;
  for (const std::string_view line : lines) text += "  " + escape_controls(line) + '\n';
  return text;
}

// Each check returns what is wrong, as whole lines, or else nothing.
class Checker {
 public:
  Checker(const Options& options, const TestCommand& command)
      : options_(options),
        update_(command.update),
        timeout_(command.timeout),
        colour_(output_terminal(options).colour && command.junit.empty()) {}

  std::string check_script(const fs::path& script) const {
    const fs::path out = fs::path(script).replace_extension(".out");
    const fs::path err = fs::path(script).replace_extension(".err");
    const std::string text = read_file(script);
    const bool self_checking = !fs::exists(out) && has_assertions(text);
    // A script with assertions and no NAME.out runs without echo, unless --update is recording one.
    const ProcessResult result = run_script(script, text, self_checking && !update_);
    if (std::string fault = check_ending(result, err); !fault.empty()) return fault;

    if (self_checking && result.output.empty()) return check_diagnostics(err, result);
    const std::string faults = check_file(out, result.output);
    return faults + check_diagnostics(err, result);
  }

 private:
  // Runs the script by its bare name from its own folder, so that no path appears in diagnostics.
  ProcessResult run_script(const fs::path& script, const std::string& text, bool quiet) const {
    Options options = options_;
    options.stable = true;
    options.quiet = options.quiet || quiet;
    std::vector<std::string> arguments = flags_for(options);
    std::ranges::move(own_flags(text), std::back_inserter(arguments));
    arguments.insert(arguments.end(), {"--", script.filename().string()});
    ProcessResult result = run_self(std::move(arguments), fs::absolute(script).parent_path(),
                                    {timeout_, kMaxOutputMebibytes << 20});
    kernels::throw_if_interrupted();
    return result;
  }

  // Checks for a timeout, a crash or an undeclared failure, which --update never records.
  std::string check_ending(const ProcessResult& result, const fs::path& err) const {
    std::string fault;
    if (result.exceeded == ProcessResult::Exceeded::kTime) {
      fault = fmt::format("it timed out after {:g} s; --timeout SECONDS sets the time limit",
                          timeout_.count());
    } else if (result.exceeded == ProcessResult::Exceeded::kBytes) {
      fault = fmt::format("its output passed the limit of {} MiB; make it print less",
                          kMaxOutputMebibytes);
    } else if (result.signal != 0) {
      fault = fmt::format("it crashed: {}", strsignal(result.signal));
    } else if (result.status != 0 && !(fs::exists(err) && allows_failure(read_file(err)))) {
      fault = fmt::format("it failed with status {}; if it should, {} {} and use --update",
                          result.status, fs::exists(err) ? "empty" : "create", shown(err));
    } else {
      return {};
    }
    return fault + '\n' + quote_diagnostics(result.diagnostics);
  }

  std::string check_diagnostics(const fs::path& err, const ProcessResult& result) const {
    if (!fs::exists(err)) {
      if (result.diagnostics.empty()) return {};
      if (!update_) {
        return fmt::format("it gave diagnostics; if it should, --update writes them to {}\n{}",
                           shown(err), quote_diagnostics(result.diagnostics));
      }
    } else if (update_ && result.status == 0 && result.diagnostics.empty()) {
      // Left empty, it would let the next update record a failure.
      fs::remove(err);
      write_output(fmt::format("removed {}\n", shown(err)));
      return {};
    }
    return check_file(err, result.diagnostics);
  }

  std::string check_file(const fs::path& golden, const std::string& actual) const {
    const bool exists = fs::exists(golden);
    const std::string expected = exists ? read_file(golden) : "";
    if (exists && expected == actual) return {};
    if (update_) {
      write_file_atomically(golden, actual);
      write_output(fmt::format("{} {}\n", exists ? "updated" : "created", shown(golden)));
      return {};
    }
    if (!exists) return fmt::format("{} is missing; --update writes it\n", shown(golden));
    return fmt::format("--- {}\n+++ this run\n{}", shown(golden),
                       render_diff(expected, actual, colour_));
  }

  Options options_;
  bool update_;
  std::chrono::duration<double> timeout_;
  bool colour_;
};

}  // namespace

int run_golden_tests(const TestCommand& command, const Options& options) {
  std::vector<fs::path> scripts;
  for (const std::string& path : command.paths) {
    std::ranges::move(find_scripts(path), std::back_inserter(scripts));
  }

  const Checker checker(options, command);
  const std::string label = paint("FAIL", Style::kRed, output_terminal(options).colour);
  size_t failed = 0;
  std::vector<TestResult> results;
  for (const fs::path& script : scripts) {
    const auto started = std::chrono::steady_clock::now();
    std::string faults;
    try {
      faults = checker.check_script(script);
    } catch (const std::runtime_error& error) {
      faults = escape_controls(error.what()) + '\n';
    }
    if (!command.junit.empty())
      results.push_back({script, faults, std::chrono::steady_clock::now() - started});
    if (faults.empty()) continue;
    ++failed;
    write_output(fmt::format("{} {}\n{}\n", label, shown(script), faults));
    std::fflush(stdout);
  }
  write_output(fmt::format("{} passed, {} failed\n", scripts.size() - failed, failed));
  if (!command.junit.empty()) write_file_atomically(command.junit, junit_xml(results));
  return failed == 0 ? kExitSuccess : kExitFailure;
}

}  // namespace tsh::interp
