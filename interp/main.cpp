#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "interp/explore/checkpoint_report.h"
#include "interp/shell/command_line.h"
#include "interp/shell/console.h"
#include "interp/shell/diagnostics.h"
#include "interp/shell/golden.h"
#include "interp/shell/progress.h"
#include "interp/shell/repl.h"
#include "interp/shell/session.h"
#include "interp/shell/signals.h"
#include "interp/system/files.h"
#include "interp/watch/watch.h"
#include "kernels/common/cuda_module.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

bool is_checkpoint_name(std::string_view path) {
  constexpr std::array kExtensions = {".safetensors", ".index.json", ".pt", ".pth",
                                      ".ckpt",        ".bin",        ".npy"};
  return std::ranges::any_of(kExtensions, [&](const char* end) { return path.ends_with(end); });
}

Script read_script(const RunCommand& command) {
  if (command.file && is_checkpoint_name(*command.file)) {
    throw UsageError(
        fmt::format("'{0}' is named like a checkpoint, not a script\nhelp: to see what it holds, "
                    "run: tensorsh inspect {0}",
                    *command.file));
  }
  try {
    if (command.code) return add_script("<string>", *command.code);
    if (command.file && *command.file != "-") {
      return add_script(*command.file, read_file(*command.file));
    }
    return add_script("<stdin>", read_stream(stdin, "<stdin>"));
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

// Otherwise `tensorsh checks.tsc --strict` would pass in CI whatever the script did.
void note_misplaced_flags(const RunCommand& command, const Script& script) {
  constexpr std::array kFlags = {"--strict", "--quiet",  "--stable", "--trace",
                                 "--copies", "--memory", "--report"};
  const auto flag = std::ranges::find_first_of(command.argv, kFlags);
  const auto reads_argv = [](const Source* source) {
    return source->text.find("argv") != std::string::npos;
  };
  if (flag == command.argv.end() || std::ranges::any_of(script, reads_argv)) return;
  write_error(
      fmt::format("tensorsh: note: {} stands after the script, so it goes to sys.argv; to use it, "
                  "put it first\n",
                  *flag));
}

int execute(const RunCommand& command, const Options& options) {
  const bool prompt_only =
      !command.code && !command.file && (command.interactive || is_terminal(stdin));
  const Script script = prompt_only ? Script() : read_script(command);
  note_misplaced_flags(command, script);
  Session session(options, command.argv);
  show_progress_of_files(options);
  const bool has_prompt = prompt_only || command.interactive;
  if (!has_prompt) catch_interrupts(SecondInterrupt::kExits);
  if (!has_prompt && !options.report.empty()) defer_termination();
  const int status = has_prompt ? run_repl(session, script) : session.run(script).status;
  kernels::interrupt_requested = false;
  session.finish();
  terminate_if_deferred();
  // A fault in the last kernels would otherwise pass for success.
  if (kernels::Backend* gpu = kernels::started_cuda_backend();
      gpu != nullptr && status == kExitSuccess && !has_prompt)
    gpu->synchronize();
  return status;
}

int execute(const TestCommand& command, const Options& options) {
  catch_interrupts(SecondInterrupt::kExits);
  return run_golden_tests(command, options);
}

int execute(const InspectCommand& command, const Options& options) {
  const io::Survey survey = io::survey_checkpoint(
      command.file, command.headers_only ? io::Depth::kHeadersOnly : io::Depth::kDuplicatesToo);
  write_output(command.json ? checkpoint_json(command.file, survey)
                            : checkpoint_report(command.file, survey, output_terminal(options)));
  const bool is_clean = survey.bytes_wasted() == 0 && survey.violations.empty();
  if (is_clean || !options.strict) return kExitSuccess;
  write_error(render_general_error(
      survey.violations.empty()
          ? fmt::format("--strict fails, as {} are wasted", bytes_text(survey.bytes_wasted()))
          : "--strict fails, as save_file refuses these tensors",
      error_terminal(options)));
  return kExitFailure;
}

int execute(const WatchCommand& command, const Options& options) {
  return watch::run(command, options);
}

int execute(const PrintCommand& command, const Options& /*options*/) {
  write_output(command.text);
  return kExitSuccess;
}

int run_program(const std::vector<std::string>& arguments) {
  CommandLine line;
  try {
    line = parse_command_line(arguments);
    const int status = std::visit(
        [&](const auto& command) { return execute(command, line.options); }, line.command);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw_system_error("write", "<stdout>");
    return status;
  } catch (const UsageError& error) {
    write_error(render_general_error(fmt::format("{}\nsee 'tensorsh --help'", error.what()),
                                     error_terminal(line.options)));
    return kExitUsage;
  } catch (const kernels::Interrupted&) {
    return kExitInterrupted;
  } catch (const std::exception& error) {
    write_error(render_general_error(error.what(), error_terminal(line.options)));
    return kExitFailure;
  }
}

}  // namespace
}  // namespace tsh::interp

int main(int argc, char** argv) {
  // End quietly when the reader of our output has gone, even if our parent ignores the signal.
  std::signal(SIGPIPE, SIG_DFL);
  tsh::interp::catch_file_faults();
  return tsh::interp::run_program({argv + 1, argv + argc});
}
