#include "interp/shell/golden.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "interp/explore/text.h"
#include "interp/shell/console.h"
#include "interp/shell/diff.h"
#include "interp/shell/process.h"
#include "interp/system/files.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFlagsComment = "# flags:";
constexpr size_t kMaxDiagnosticLines = 20;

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

std::vector<std::string> own_flags(const fs::path& script) {
  const std::string text = read_file(script);
  if (!text.starts_with(kFlagsComment)) return {};
  std::istringstream words(text.substr(0, text.find('\n')).substr(kFlagsComment.size()));
  std::vector<std::string> flags;
  for (std::string flag; words >> flag;) flags.push_back(flag);
  return flags;
}

// By bare name in its own folder, so that its diagnostics are the same from anywhere.
ProcessResult run_script(const fs::path& script, Options options) {
  options.stable = true;
  std::vector<std::string> arguments = flags_for(options);
  std::ranges::move(own_flags(script), std::back_inserter(arguments));
  arguments.insert(arguments.end(), {"--", script.filename().string()});
  return run_self(std::move(arguments), fs::absolute(script).parent_path());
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
  Checker(const Options& options, bool update)
      : options_(options), update_(update), colour_(output_terminal(options).colour) {}

  std::string check_script(const fs::path& script) const {
    const ProcessResult result = run_script(script, options_);
    kernels::throw_if_interrupted();
    if (result.signal != 0) {
      return fmt::format("it crashed: {}\n{}", strsignal(result.signal),
                         quote_diagnostics(result.diagnostics));
    }

    const fs::path out = fs::path(script).replace_extension(".out");
    const fs::path err = fs::path(script).replace_extension(".err");
    // An update may record that a new script fails, but not that a sound one has begun to.
    const bool first_recording = update_ && !fs::exists(out);
    if (result.status != 0 && !fs::exists(err) && !first_recording) {
      return fmt::format("it failed with status {}; if it should, create {} and use --update\n{}",
                         result.status, shown(err), quote_diagnostics(result.diagnostics));
    }

    std::string faults = check_file(out, result.output);
    if (fs::exists(err) || (update_ && (result.status != 0 || !result.diagnostics.empty()))) {
      faults += check_file(err, result.diagnostics);
    }
    return faults;
  }

 private:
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
  bool colour_;
};

}  // namespace

int run_golden_tests(const TestCommand& command, const Options& options) {
  std::vector<fs::path> scripts;
  for (const std::string& path : command.paths) {
    std::ranges::move(find_scripts(path), std::back_inserter(scripts));
  }

  const Checker checker(options, command.update);
  const std::string label = paint("FAIL", Style::kRed, output_terminal(options).colour);
  size_t failed = 0;
  for (const fs::path& script : scripts) {
    std::string faults;
    try {
      faults = checker.check_script(script);
    } catch (const std::runtime_error& error) {
      faults = escape_controls(error.what()) + '\n';
    }
    if (faults.empty()) continue;
    ++failed;
    write_output(fmt::format("{} {}\n{}\n", label, shown(script), faults));
    std::fflush(stdout);
  }
  write_output(fmt::format("{} passed, {} failed\n", scripts.size() - failed, failed));
  return failed == 0 ? kExitSuccess : kExitFailure;
}

}  // namespace tsh::interp
