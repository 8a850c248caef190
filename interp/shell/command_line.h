#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "interp/shell/options.h"

namespace tsh::interp {

// Runs `code`, or `file`, or else standard input.
struct RunCommand {
  std::optional<std::string> code;
  std::optional<std::string> file;  // "-" is standard input.
  std::vector<std::string> argv;    // sys.argv.
  bool interactive = false;
};

struct TestCommand {
  std::vector<std::string> paths;
  bool update = false;
  std::string junit;    // The path for the results as XML, or empty.
  double timeout = 60;  // Seconds for each script, or 0 for no limit.
};

struct InspectCommand {
  std::string file;
  bool json = false;
  bool headers_only = false;
};

struct WatchCommand {
  std::string python = "python3";
  std::vector<std::string> arguments;  // Python's: PROGRAM.py or -m MODULE, and then the program's.
  std::string repro;                   // The path for the script, or empty.
  bool interactive = false;
};

// --help and --version.
struct PrintCommand {
  std::string text;
};

struct CommandLine {
  Options options;
  std::variant<RunCommand, TestCommand, InspectCommand, WatchCommand, PrintCommand> command;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `arguments` leaves out the program's name. Throws UsageError.
CommandLine parse_command_line(const std::vector<std::string>& arguments);

// The flags that make a child process run code as `options` says. Colour is left out.
std::vector<std::string> flags_for(const Options& options);

}  // namespace tsh::interp
