#include "interp/shell/command_line.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "interp/values/errors.h"

namespace tsh::interp {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::array<std::string_view, 3> kDevices = {"cpu", "cuda", "meta"};
constexpr std::array<std::string_view, 3> kColourChoices = {"auto", "always", "never"};

constexpr const char* kUsage =
    R"(Usage: tensorsh [OPTIONS]                  the REPL, or run standard input
       tensorsh [OPTIONS] FILE [ARG...]    run a script or .ipynb; ARGs go to sys.argv
       tensorsh [OPTIONS] -c CODE [ARG...]
       tensorsh test [OPTIONS] PATH... [--update] [--timeout SECONDS] [--junit FILE]
       tensorsh inspect (FILE | FOLDER) [--json] [--headers-only] [--strict]
       tensorsh watch [OPTIONS] (PROGRAM.py | -m MODULE) [ARG...]
)";

constexpr const char* kWatchUsage =
    "Usage: tensorsh watch [OPTIONS] (PROGRAM.py | -m MODULE) [ARG...]\n";
constexpr const char* kWatchSummary = "explain aliasing in a program that runs on your PyTorch";

constexpr const char* kFooter =
    R"(Exit status: 0 done, 1 the script failed or a test differed, 2 wrong usage,
130 interrupted. For the language, run: tensorsh -c 'help()')";

class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(21); }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    if (app->get_name() == "watch") return kWatchUsage;
    return app->get_parent() == nullptr ? kUsage : Formatter::make_usage(app, name);
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_min() > 0 && option->nonpositional() ? ' ' + option->get_type_name()
                                                                     : "";
  }
};

size_t choose(std::string_view flag, std::string_view given,
              std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, given);
  if (found == choices.end()) {
    throw UsageError(
        fmt::format("{} takes one of {}, not '{}'", flag, fmt::join(choices, ", "), given));
  }
  return found - choices.begin();
}

int parse_thread_count(const std::string& given) {
  int count = 0;
  const char* const end = given.data() + given.size();
  if (std::from_chars(given.data(), end, count).ptr != end || count < 1 || count > kMaxThreads) {
    throw UsageError(
        fmt::format("--threads takes a number from 1 to {}, not '{}'", kMaxThreads, given));
  }
  return count;
}

double parse_timeout(const std::string& given) {
  double seconds = -1;
  const char* const end = given.data() + given.size();
  if (std::from_chars(given.data(), end, seconds).ptr != end || !(seconds >= 0)) {
    throw UsageError(
        fmt::format("--timeout takes a number of seconds, or 0 for no limit, not '{}'", given));
  }
  return seconds;
}

// With the file's name left out, the flag would take the script's, and the script be overwritten.
std::string output_path(std::string_view flag, const std::string& given, std::string_view example) {
  constexpr std::array kScriptEndings = {".tsc", ".py", ".ipynb"};
  if (!given.empty() &&
      std::ranges::none_of(kScriptEndings, [&](const char* end) { return given.ends_with(end); }))
    return given;
  throw UsageError(
      fmt::format("{0} takes the file to write, not '{1}'\nhelp: name one, as in {0} {2}", flag,
                  given, example));
}

void add_valued(CLI::App& app, const char* flag, const char* placeholder, const char* description,
                const std::function<void(const std::string&)>& take) {
  app.add_option_function<std::string>(flag, take, description)
      ->type_name(placeholder)
      ->take_last();
}

void add_colour_option(CLI::App& app, Options& options) {
  add_valued(app, "--color", "WHEN", "auto (which obeys NO_COLOR), always or never",
             [&](const std::string& given) {
               options.colour = static_cast<ColourChoice>(choose("--color", given, kColourChoices));
             });
}

void add_summary_flags(CLI::App& app, Options& options) {
  app.add_flag("--copies", options.copies, "at the end, list the hidden copies by line");
  app.add_flag("--memory", options.memory, "at the end, list what is alive and who holds it");
}

void add_report_option(CLI::App& app, Options& options) {
  add_valued(app, "--report", "FILE", "write the diagnostics, copies and memory as JSON",
             [&](const std::string& given) {
               options.report = output_path("--report", given, "report.json");
             });
}

void add_options(CLI::App& app, Options& options) {
  app.add_flag("--quiet", options.quiet, "no echo: only what the script prints");
  app.add_flag("--stable", options.stable, "the same addresses and layout on every run");
  app.add_flag("--trace", options.trace, "tell what each statement made, viewed, copied, changed");
  app.add_flag("--strict", options.strict, "make every warning an error");
  add_summary_flags(app, options);
  add_valued(app, "--device", "NAME", "the default device: cpu, cuda or meta",
             [&](const std::string& given) {
               options.device = kDevices.at(choose("--device", given, kDevices));
             });
  add_valued(app, "--threads", "N", "how many threads the CPU kernels use",
             [&](const std::string& given) { options.threads = parse_thread_count(given); });
  add_colour_option(app, options);
}

[[noreturn]] void reject_option(const CLI::App& app, std::string_view given) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) flags.push_back(option->get_name());
  const std::vector<std::string_view> known(flags.begin(), flags.end());
  throw UsageError(fmt::format("unknown option '{}'{}", given, suggest(given, known)));
}

// The arguments that CLI11 did not consume: the script and all after it. If they start with an
// option, that option is unknown.
std::vector<std::string> operands_of(const CLI::App& app) {
  std::vector<std::string> operands = app.remaining();
  if (operands.empty()) return operands;
  if (operands.front() == "--") {
    operands.erase(operands.begin());
  } else if (operands.front().starts_with('-') && operands.front() != "-") {
    reject_option(app, operands.front());
  }
  return operands;
}

// Returns the text of --help or --version, if one of them was given.
std::optional<std::string> parse_into(CLI::App& app, std::span<const std::string> arguments) {
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion& version) {
    return fmt::format("{}\n", version.what());
  } catch (const CLI::ArgumentMismatch& error) {
    const CLI::App& parsing = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
    const CLI::Option* last = parsing.get_option_no_throw(arguments.back());
    const bool lacks_value = last != nullptr && last->get_expected_min() > 0;
    throw UsageError(lacks_value ? fmt::format("{0} needs a value: {0} {1}", arguments.back(),
                                               last->get_type_name())
                                 : error.what());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
}

// It has a parser of its own, as all that follows the program's name is the program's.
CommandLine parse_watch(std::span<const std::string> arguments) {
  Options options;
  WatchCommand watch;
  CLI::App app(kWatchSummary, "watch");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "show this help");
  add_valued(app, "--python", "PATH", "the Python that has PyTorch: python3 by default",
             [&](const std::string& given) { watch.python = given; });
  app.add_flag("-i", watch.interactive, "afterwards, open the REPL on the program's variables");
  app.add_flag("--strict", options.strict, "exit with status 1 after any warning");
  add_summary_flags(app, options);
  add_report_option(app, options);
  add_valued(app, "--repro", "FILE", "write the first finding as a short script",
             [&](const std::string& given) { watch.repro = given; });
  app.add_flag("--stable", options.stable, "the same addresses and layout on every run");
  add_colour_option(app, options);

  size_t own = 0;
  for (; own < arguments.size() && arguments[own].starts_with('-'); ++own) {
    const std::string& given = arguments[own];
    if (given.starts_with("-m") || given == "--") break;
    const std::string flag = given.substr(0, given.find('='));
    const CLI::Option* option = app.get_option_no_throw(flag);
    if (option == nullptr) reject_option(app, flag);
    if (option->get_expected_min() > 0 && flag == given && own + 1 < arguments.size()) ++own;
  }
  if (auto help = parse_into(app, arguments.first(own))) return {options, PrintCommand{*help}};
  watch.arguments.assign(arguments.begin() + static_cast<ptrdiff_t>(own), arguments.end());
  if (!watch.arguments.empty() && watch.arguments.front() == "--")
    watch.arguments.erase(watch.arguments.begin());
  if (watch.arguments.empty() || watch.arguments == std::vector<std::string>{"-m"})
    throw UsageError("'watch' needs a program, as in tensorsh watch train.py, or -m and a module");
  return {options, watch};
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments.front() == "watch")
    return parse_watch(std::span(arguments).subspan(1));
  Options options;
  RunCommand run;
  TestCommand test;
  InspectCommand inspect;

  CLI::App app("Runs PyTorch snippets in milliseconds and explains their views and copies.\n",
               "tensorsh");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "show this help");

  // Added before the settings below, which a subcommand would inherit.
  CLI::App& test_app = *app.add_subcommand("test", "compare scripts with their golden files");
  test_app.add_option("PATH", test.paths, "a NAME.tsc, or a folder to search for them");
  test_app.add_flag("--update", test.update, "write NAME.out and NAME.err from this run");
  add_valued(test_app, "--timeout", "SECONDS",
             "the limit for each script: 60 by default, 0 for none",
             [&](const std::string& given) { test.timeout = parse_timeout(given); });
  add_valued(
      test_app, "--junit", "FILE", "also write the results as JUnit XML",
      [&](const std::string& given) { test.junit = output_path("--junit", given, "results.xml"); });
  add_options(test_app, options);
  test_app.allow_extras();
  CLI::App& inspect_app =
      *app.add_subcommand("inspect", "list a checkpoint's tensors, sharing and waste");
  inspect_app.add_option("FILE", inspect.file,
                         ".safetensors, .pt, .bin, .npy, .npz, a shard index or a model's folder");
  inspect_app.add_flag("--json", inspect.json, "the same facts as JSON");
  inspect_app.add_flag("--headers-only", inspect.headers_only, "do not look for duplicates");
  inspect_app.add_flag("--strict", options.strict,
                       "fail if bytes are wasted, or if save_file would refuse");
  add_colour_option(inspect_app, options);
  inspect_app.allow_extras();
  app.add_subcommand("watch", kWatchSummary)->preparse_callback([](size_t /*remaining*/) {
    throw UsageError("'watch' comes first, and its options after it");
  });

  app.prefix_command();
  app.footer(kFooter);
  app.set_version_flag("--version", "tensorsh " TENSORSH_VERSION)->description("show the version");
  add_valued(app, "-c", "CODE", "run CODE", [&](const std::string& code) { run.code = code; });
  app.add_flag("-i", run.interactive, "stay in the REPL afterwards");
  add_options(app, options);
  add_report_option(app, options);

  if (auto text = parse_into(app, arguments)) return {options, PrintCommand{*text}};

  run.argv = operands_of(app);
  if (!options.report.empty() && (test_app.parsed() || inspect_app.parsed()))
    throw UsageError(
        "--report is for running a script; 'test' has --junit, and 'inspect' has --json");
  if (test_app.parsed()) {
    for (const auto& rest : {operands_of(test_app), run.argv}) {
      test.paths.insert(test.paths.end(), rest.begin(), rest.end());
    }
    if (run.code || run.interactive) throw UsageError("-c and -i do not go with 'test'");
    if (test.paths.empty()) throw UsageError("'test' needs a script or a folder of scripts");
    return {options, test};
  }
  if (inspect_app.parsed()) {
    std::vector<std::string> files = operands_of(inspect_app);
    files.insert(files.end(), run.argv.begin(), run.argv.end());
    if (!inspect.file.empty()) files.push_back(inspect.file);
    if (run.code || run.interactive) throw UsageError("-c and -i do not go with 'inspect'");
    if (files.size() != 1)
      throw UsageError(fmt::format("'inspect' needs one file, not {}", files.size()));
    inspect.file = files[0];
    return {options, inspect};
  }
  if (run.code) {
    run.argv.insert(run.argv.begin(), "-c");
  } else if (run.argv.empty()) {
    run.argv.emplace_back();
  } else {
    run.file = run.argv.front();
  }
  return {options, run};
}

std::vector<std::string> flags_for(const Options& options) {
  std::vector<std::string> flags;
  if (options.quiet) flags.emplace_back("--quiet");
  if (options.stable) flags.emplace_back("--stable");
  if (options.trace) flags.emplace_back("--trace");
  if (options.strict) flags.emplace_back("--strict");
  if (options.copies) flags.emplace_back("--copies");
  if (options.memory) flags.emplace_back("--memory");
  if (!options.device.empty()) flags.push_back("--device=" + options.device);
  if (options.threads > 0) flags.push_back(fmt::format("--threads={}", options.threads));
  return flags;
}

}  // namespace tsh::interp
