#include "interp/watch/watch.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "interp/explore/report.h"
#include "interp/shell/console.h"
#include "interp/shell/diagnostics.h"
#include "interp/shell/repl.h"
#include "interp/system/files.h"
#include "interp/watch/listener.h"
#include "interp/watch/program.h"

namespace tsh::interp::watch {
namespace {

// torchrun and its kin set these for each process of a job.
std::optional<int> rank_in_job() {
  const char* rank = std::getenv("RANK");
  if (rank == nullptr || std::getenv("WORLD_SIZE") == nullptr) return std::nullopt;
  return std::atoi(rank);
}

// report.json becomes report.rank1.json. A device or a pipe stays what it is.
std::string path_for_rank(std::filesystem::path path, std::optional<int> rank) {
  std::error_code missing;
  if (path.empty() || !rank || std::filesystem::is_other(path, missing) ||
      path.string().starts_with("/dev/"))
    return path;
  return path.replace_extension(fmt::format("rank{}{}", *rank, path.extension().string()));
}

// A mistake in a path should not come to light only after hours of training.
void check_paths(const WatchCommand& command, const Options& options) {
  const std::string& program = command.arguments.front();
  const bool is_module = program.starts_with("-m");
  if (!is_module && program != "-" && access(program.c_str(), R_OK) != 0) {
    throw UsageError(
        fmt::format("cannot read {}: {}{}", in_quotes(program), std::strerror(errno),
                    command.repro.empty()
                        ? ""
                        : "\nhelp: --repro takes the file to write, and then comes the program"));
  }
  for (const std::filesystem::path output : {options.report, command.repro}) {
    std::error_code missing;
    if (output.empty()) continue;
    if (std::filesystem::equivalent(output, program, missing))
      throw UsageError(
          fmt::format("{} is the program, and would be overwritten", in_quotes(output.string())));
    if (!std::filesystem::is_directory(output.parent_path() / ".", missing) ||
        std::filesystem::is_directory(output, missing))
      throw UsageError(fmt::format("cannot write {}: name a file in a folder that exists",
                                   in_quotes(output.string())));
  }
}

Ending follow(const WatchCommand& command, bool wants_variables, Channel& channel,
              Listener& listener) {
  Program program(command, channel.path(), wants_variables);
  const auto read = [&] {
    return channel.read([&](std::string_view line) { listener.take(line); });
  };
  std::optional<Ending> ending;
  while (!ending) ending = program.poll(/*naps=*/!read());
  // At most both buffers are left.
  if (read()) read();
  return *ending;
}

std::vector<std::string> unseen(const Tally& tally, Ending ending) {
  std::vector<std::string> parts;
  if (!tally.has_pytorch)
    parts.emplace_back("any use of PyTorch, as this process never imported torch");
  if (tally.compiled_calls > 0)
    parts.push_back(counted_with_commas(tally.compiled_calls, "call") + " of compiled code");
  if (tally.skipped > 0)
    parts.push_back(counted_with_commas(tally.skipped, "operation") +
                    " on sparse, nested or other special tensors");
  if (tally.earlier_threads > 0)
    parts.push_back(counted_with_commas(tally.earlier_threads, "thread") +
                    " older than the import of torch");
  if (tally.has_other_processes) parts.emplace_back("the processes that the program started");
  if (tally.unreadable > 0)
    parts.push_back(counted_with_commas(tally.unreadable, "record") +
                    " that arrived cut short or damaged");
  if (!tally.has_ended) {
    parts.push_back(
        ending.signal != 0
            ? fmt::format("the final variables, as the program was ended by signal {} ({})",
                          ending.signal, strsignal(ending.signal))
            : "the final variables and whatever ran later, as the program left by os._exit or "
              "exec");
  }
  return parts;
}

// How the program failed, if tensorsh has not said why. Or empty.
std::string unexplained_failure(const Tally& tally, Ending ending) {
  if (ending.signal == SIGINT) return "";  // The user has stopped it.
  if (!tally.unexplained.empty()) {
    return fmt::format("{} failed with {}",
                       ending.status == kExitSuccess ? "a thread" : "the program",
                       tally.unexplained);
  }
  if (ending.status == kExitSuccess || tally.has_explanation) return "";
  return ending.signal != 0 ? fmt::format("the program was ended by signal {}", ending.signal)
                            : fmt::format("the program failed with exit status {}", ending.status);
}

std::string summary(const Tally& tally, Ending ending, const Findings& findings,
                    const CopyLedger& copies, bool lists_copies) {
  int64_t bytes = 0;
  for (const SiteCopies& site : copies.largest_first()) bytes = saturating_add(bytes, site.bytes);
  const int64_t warnings = findings.warning_count();
  const int64_t errors = std::ssize(findings.all()) - warnings;
  const std::string failure = unexplained_failure(tally, ending);
  std::string text = fmt::format(
      "watched {}: {}, {}, {} hidden copies{}\n",
      counted_with_commas(tally.operations, "operation"),
      failure.empty() ? counted_with_commas(errors, "error")
      : errors == 0   ? "1 unexplained failure"
                      : counted_with_commas(errors, "error") + ", 1 unexplained failure",
      counted_with_commas(warnings, "warning"), bytes == 0 ? "no" : bytes_text(bytes) + " of",
      bytes == 0 || lists_copies ? "" : " (--copies lists them)");
  if (!failure.empty())
    text += fmt::format("  {}, which tensorsh has no explanation for\n", failure);
  for (const std::string& part : unseen(tally, ending))
    text += fmt::format("  not seen: {}\n", part);
  return text;
}

// Standard output is the program's, so the reports go to standard error.
void show_reports(Session& session, const Options& options, const Findings& findings) {
  const Terminal terminal = {output_terminal(options).width, error_terminal(options).colour};
  const CopyLedger& copies = session.explorer().copies();
  if (options.copies) findings.show(report_copies(copies, terminal));
  if (!options.memory && options.report.empty()) return;
  const std::vector<LineMemory> memory = survey_memory(session.interpreter().all_variables());
  if (options.memory) findings.show(report_memory(memory, terminal));
  if (options.report.empty()) return;
  write_file_atomically(path_for_rank(options.report, findings.rank()),
                        json_report(findings.all(), copies, memory, findings.rank()));
}

void write_repro(const WatchCommand& command, const Findings& findings) {
  if (command.repro.empty()) return;
  const std::string path = path_for_rank(command.repro, findings.rank());
  if (findings.repro().empty())
    return findings.show(
        fmt::format("nothing to reproduce, so {} was not written\n", in_quotes(path)));
  write_file_atomically(path, findings.repro());
  findings.show(fmt::format("wrote the first finding to {}\n", in_quotes(path)));
}

}  // namespace

int run(const WatchCommand& command, const Options& options) {
  check_paths(command, options);
  // In the REPL, --strict would turn warnings into errors.
  Session session({.stable = options.stable, .device = "meta", .colour = options.colour}, {""});
  const auto warn_at_prompt = context.on_warning;
  Channel channel;
  Findings findings(options, rank_in_job());
  Listener listener(session, channel, findings);
  const bool wants_variables = command.interactive || options.memory || !options.report.empty();
  const Ending ending = follow(command, wants_variables, channel, listener);
  listener.finish(/*has_failed=*/ending.status != kExitSuccess);

  const Tally& tally = listener.tally();
  if (!tally.obstacle.empty() || (!tally.has_started && ending.signal == 0)) {
    findings.show(render_general_error(
        !tally.obstacle.empty() ? tally.obstacle
                                : fmt::format("{} did not load the recorder, so nothing was "
                                              "watched\nhelp: --python must be Python "
                                              "3.9 or later, or a script that runs it with this "
                                              "environment and without -E, -I or -S",
                                              in_quotes(command.python)),
        error_terminal(options)));
    return tally.has_started && ending.status != kExitSuccess ? ending.status : kExitUsage;
  }
  show_reports(session, options, findings);
  write_repro(command, findings);
  findings.show(summary(tally, ending, findings, session.explorer().copies(), options.copies));

  if (command.interactive) {
    context.on_warning = warn_at_prompt;
    context.is_replay = false;
    return run_repl(session, {});
  }
  end_like(ending);
  const bool fails_strict =
      options.strict && ending.status == kExitSuccess && !findings.all().empty();
  return fails_strict ? kExitFailure : ending.status;
}

}  // namespace tsh::interp::watch
