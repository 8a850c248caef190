#include "interp/shell/repl.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <utility>

#include "interp/explore/report.h"
#include "interp/shell/block_editing.h"
#include "interp/shell/completion.h"
#include "interp/shell/console.h"
#include "interp/shell/diagnostics.h"
#include "interp/shell/history.h"
#include "interp/shell/journal.h"
#include "interp/shell/line_editor.h"
#include "interp/shell/signals.h"
#include "interp/shell/typed_code.h"
#include "interp/shell/user_tools.h"
#include "interp/syntax/lines.h"
#include "interp/syntax/parser.h"
#include "interp/system/files.h"
#include "interp/values/exception.h"

namespace tsh::interp {
namespace {

constexpr int kMaxNameColumn = 24;

// An entry that starts with a colon: ":NAME ARGUMENT".
struct CommandCall {
  std::string_view name;  // With its colon.
  std::string_view argument;
};

std::optional<CommandCall> as_command(std::string_view entry) {
  entry = unindented(entry);
  if (!entry.starts_with(':')) return std::nullopt;
  const std::string_view name = entry.substr(0, entry.find_first_of(" \t\n"));
  return CommandCall{name, unindented(entry.substr(name.size()))};
}

// The subject of `x.view?` or `?x.view`, which may be empty. The mark may be doubled, as in
// IPython.
std::optional<std::string_view> as_question(std::string_view entry) {
  entry = trim(entry);
  if ((!entry.starts_with('?') && !entry.ends_with('?')) ||
      entry.find_first_of("#\n") != std::string_view::npos)
    return std::nullopt;
  entry = skip_any(entry, "? ");
  return entry.substr(0, entry.find_last_not_of("? ") + 1);
}

bool is_code(std::string_view entry) { return !as_command(entry) && !as_question(entry); }

bool is_unfinished(std::string_view entry) {
  const auto call = as_command(entry);
  return call ? call->name == ":time" && needs_more_input(call->argument) : needs_more_input(entry);
}

// Strips quotes and expands `~/`, since people write a command's path as they would in a shell.
std::string as_path(std::string_view argument) {
  if (argument.size() > 2 && argument.front() == argument.back() &&
      (argument.front() == '"' || argument.front() == '\'')) {
    argument = argument.substr(1, argument.size() - 2);
  }
  const char* home = std::getenv("HOME");
  if (home != nullptr && argument.starts_with("~/")) return home + std::string(argument.substr(1));
  return std::string(argument);
}

std::string format_duration(std::chrono::duration<double> duration) {
  const double seconds = duration.count();
  if (seconds < 1e-3) return fmt::format("{:.1f} µs", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

class Repl {
 public:
  explicit Repl(Session& session)
      : session_(session), editor_([this](std::string_view text) { return complete(text); }) {
    session_.on_success = [this](SourceRange statement, const Value& value) {
      note_success(statement, value);
    };
    session_.on_failure = [this](SourceRange statement) { journal_.record_failure(statement); };
  }

  ~Repl() {
    session_.on_success = nullptr;
    session_.on_failure = nullptr;
  }

  int run(const Script& script) {
    if (!script.empty()) {
      session_.run(script);
    } else if (!session_.options().quiet) {
      write_output("tensorsh " TENSORSH_VERSION ". Type :help for help, and Ctrl-D to leave.\n");
    }
    try_history([&] {
      for (const std::string& entry : load_history()) {
        editor_.remember(entry);
        if (is_code(entry)) latest_code_ = entry;
      }
    });

    while (!exit_status_) {
      auto [kind, entry] = editor_.read(">>> ", is_unfinished);
      if (kind == Input::Kind::kEnd) return kExitSuccess;
      entry.erase(entry.find_last_not_of(" \t\n") + 1);
      // A block cancelled by Ctrl-C is remembered too, as it may have taken long to type.
      if (kind != Input::Kind::kInterrupt || entry.find('\n') != std::string::npos) remember(entry);
      if (kind == Input::Kind::kForEditor) {
        reporting_errors([&, &code = entry] { edit_and_run(code); });
      } else if (kind == Input::Kind::kText && !entry.empty()) {
        reporting_errors([&, &text = entry] { run_entry(text); });
      }
    }
    return *exit_status_;
  }

 private:
  struct Command {
    std::string_view name;
    std::string_view parameter;  // Empty if it takes none, and in brackets if it may be left out.
    std::string_view summary;
    void (Repl::*run)(std::string_view argument);
  };
  static const std::array<Command, 9> kCommands;

  static const Command* find_command(std::string_view name) {
    const auto* found = std::ranges::find(kCommands, name, &Command::name);
    return found != kCommands.end() ? found : nullptr;
  }

  Completions complete(std::string_view entry) {
    const auto call = as_command(entry);
    if (!call || (call->name == ":time" && !entry.ends_with(call->name)))
      return complete_code(entry, session_.interpreter(), session_.library());

    std::vector<std::string> words;
    if (call->argument.empty() && entry.ends_with(call->name)) {
      for (const Command& command : kCommands) {
        if (!command.name.starts_with(call->name)) continue;
        words.emplace_back(command.name.substr(1)).append(command.parameter.empty() ? "" : " ");
      }
    } else if (call->name == ":trace") {
      for (const std::string_view word : {"on", "off"}) {
        if (word.starts_with(call->argument)) words.emplace_back(word);
      }
    } else if (const Command* command = find_command(call->name);
               command != nullptr && command->parameter == "FILE") {
      return {.wants_file_name = true, .word_follows = ' '};
    }
    return {std::move(words)};
  }

  void remember(const std::string& entry) {
    if (entry.empty()) return;
    if (is_code(entry)) latest_code_ = entry;
    if (editor_.remember(entry)) try_history([&] { append_to_history(entry); });
  }

  void try_history(const std::function<void()>& step) {
    if (!history_works_) return;
    try {
      step();
    } catch (const std::exception& error) {
      history_works_ = false;
      write_error(escape_controls(fmt::format("tensorsh: history is not kept: {}", error.what())) +
                  '\n');
    }
  }

  void run_entry(std::string_view entry) {
    if (const auto call = as_command(entry)) {
      run_command(*call);
    } else if (const auto subject = as_question(entry)) {
      answer_question(*subject);
    } else if ((entry == "exit" || entry == "quit") &&
               !session_.interpreter().find_global(Symbol(entry)).present()) {
      exit_status_ = kExitSuccess;
    } else {
      run_code(entry);
    }
  }

  void answer_question(std::string_view subject) {
    if (subject.empty()) return help("");
    const Value value = resolve_code(subject, session_.interpreter(), session_.library());
    write_paged(session_.explorer().help_about(subject, value), session_.options());
  }

  void edit_and_run(const std::string& code) {
    std::string edited = edit_text(code + '\n');
    edited.erase(edited.find_last_not_of(" \t\r\n") + 1);
    if (edited == code || edited.empty())
      return write_output("nothing was changed, so nothing was run\n");
    for (std::string_view prompt = ">>> "; const std::string_view line : split_lines(edited))
      write_output(
          fmt::format("{}{}\n", std::exchange(prompt, kLaterPrompt), escape_controls(line)));
    remember(edited);
    run_code(edited);
  }

  void reporting_errors(const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      const Ref<Exception> exception = catch_exception();
      const std::string message = exception->message();
      write_error(render_general_error(message.empty() ? exception->error_class.name : message,
                                       error_terminal(session_.options())));
    }
  }

  void run_command(const CommandCall& call) {
    const Command* command = find_command(call.name);
    if (command == nullptr) {
      std::vector<std::string_view> names(kCommands.size());
      std::ranges::transform(kCommands, names.begin(), &Command::name);
      throw ValueError("there is no command '{}'{}\n:help lists the commands", call.name,
                       suggest(call.name, names));
    }
    if (command->parameter.empty() && !call.argument.empty()) {
      throw ValueError("{} takes no argument, but got '{}'", call.name, call.argument);
    }
    if (!command->parameter.empty() && !command->parameter.starts_with('[') &&
        call.argument.empty()) {
      throw ValueError("{0} needs an argument: {0} {1}", call.name, command->parameter);
    }
    (this->*command->run)(call.argument);
  }

  Outcome run_code(std::string_view code) {
    const Source& source = typed_.add(code);
    running_typed_code_ = true;
    const Outcome outcome = session_.run(source);
    running_typed_code_ = false;
    if (outcome.exit_requested) exit_status_ = outcome.status;
    return outcome;
  }

  void note_success(SourceRange statement, const Value& value) {
    // A script may have its own use for `_`.
    const bool sets_last_value = running_typed_code_ && value.present();
    if (sets_last_value) session_.interpreter().set_global(Symbol("_"), value);
    journal_.record(statement, sets_last_value);
  }

  bool may_write(const std::string& path) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (size == 0 || error) return true;
    if (const auto saved = saved_.find(std::filesystem::canonical(path, error));
        saved != saved_.end()) {
      if (size == saved->second.size() && read_file(path) == saved->second) return true;
      write_output(fmt::format("{} has changed since it was saved\n", escape_controls(path)));
    }
    const Input answer = editor_.read(fmt::format("replace '{}'? [y/N] ", escape_controls(path)));
    return answer.text.starts_with('y') || answer.text.starts_with('Y');
  }

  // The commands

  void vars(std::string_view /*argument*/) {
    std::vector<Variable> variables = session_.interpreter().globals();
    std::erase_if(variables,
                  [](const Variable& each) { return each.name.text().starts_with("__"); });
    if (variables.empty()) write_output("no variables\n");

    int column = 0;
    for (const Variable& variable : variables) {
      column = std::clamp(display_width(variable.name.text()), column, kMaxNameColumn);
    }
    const int width = output_terminal(session_.options()).width;
    for (const auto& [name, value] : variables) {
      const std::string line =
          fmt::format("{:{}}  {}", name.text(), column, session_.explorer().summarise(value));
      write_output(truncate_to_width(line, width) + '\n');
    }
  }

  void history(std::string_view /*argument*/) {
    const std::string listing = typed_.listing();
    write_paged(listing.empty() ? "nothing has been run yet\n" : listing, session_.options());
  }

  void edit(std::string_view line_number) {
    edit_and_run(std::string(line_number.empty() ? latest_code_ : typed_.entry_at(line_number)));
  }

  void load(std::string_view argument) {
    const std::string path = as_path(argument);
    session_.run(add_script(path, read_file(path)));
  }

  void save(std::string_view argument) {
    const std::string path = as_path(argument);
    const int64_t count = std::ssize(journal_);
    if (count == 0) throw ValueError("there is nothing to save, as no statement has succeeded yet");
    if (!may_write(path)) {
      write_output("not saved\n");
      return;
    }
    std::string script = journal_.script();
    write_file_atomically(path, script);
    std::error_code error;
    saved_[std::filesystem::canonical(path, error)] = std::move(script);
    write_output(
        fmt::format("saved {} to {}\n", counted(count, "statement"), escape_controls(path)));
    list_partly_run();
  }

  void list_partly_run() {
    const std::vector<SourceRange>& statements = journal_.partly_run();
    if (statements.empty()) return;
    write_output(fmt::format("left out {} that failed or stopped, and may have partly run:\n",
                             counted(std::ssize(statements), "statement")));
    const int width = output_terminal(session_.options()).width;
    for (const SourceRange statement : statements) {
      const Location location = locate(statement);
      const std::vector<std::string_view> lines = split_lines(text_of(statement));
      const std::string row = fmt::format("  {}:{}: {} {}", location.source->name, location.line,
                                          lines.front(), lines.size() > 1 ? kEllipsisMark : "");
      write_output(
          truncate_to_width(escape_controls(row.substr(0, row.find_last_not_of(' ') + 1)), width) +
          '\n');
    }
  }

  void trace(std::string_view argument) {
    if (argument != "on" && argument != "off") {
      throw ValueError(":trace takes on or off, not '{}'", argument);
    }
    session_.set_trace(argument == "on");
  }

  void time(std::string_view argument) {
    const Outcome outcome = run_code(argument);
    if (outcome.status != kExitSuccess || outcome.exit_requested) return;
    write_output(fmt::format("took {}\n", format_duration(outcome.running_time)));
  }

  void reset(std::string_view /*argument*/) {
    session_.reset();
    journal_ = {};
    saved_.clear();
  }

  void help(std::string_view /*argument*/) {
    const int width = output_terminal(session_.options()).width;
    std::string text;
    const auto add_row = [&](std::string_view head, std::string_view summary) {
      constexpr int kHeadWidth = 17;
      for (const std::string& piece : wrap(summary, width - kHeadWidth)) {
        text += fmt::format("{:{}}{}\n", std::exchange(head, ""), kHeadWidth, piece);
      }
    };
    for (const Command& command : kCommands) {
      add_row(fmt::format("{} {}", command.name, command.parameter), command.summary);
    }
    add_row("NAME?", "help on an operation, a function or a tensor, as in x.view?");
    add_row("_", "the last value");
    add_row("Tab", "complete a name, a keyword, a dict's key or a path; or indent");
    add_row("Up, Down", "move within a block, and through the history");
    add_row("Alt-Enter", "run the block, wherever the cursor is");
    add_row("Ctrl-X Ctrl-E", "open what is being typed in $EDITOR");
    add_row("Ctrl-C", "drop the line or stop the statement; variables are kept");
    add_row("Ctrl-D", "leave, as exit() does");
    write_paged(text + '\n' + session_.explorer().help(), session_.options());
  }

  Session& session_;
  LineEditor editor_;
  Journal journal_;
  std::map<std::filesystem::path, std::string> saved_;  // What :save last wrote to each file.
  TypedCode typed_;
  std::string latest_code_;  // The latest entry that was no command, even if it was cancelled.
  bool running_typed_code_ = false;
  bool history_works_ = true;
  std::optional<int> exit_status_;
};

constexpr std::array<Repl::Command, 9> Repl::kCommands = {{
    {":vars", "", "list the variables", &Repl::vars},
    {":history", "", "list what was run, with the line numbers that reports cite", &Repl::history},
    {":edit", "[LINE]", "open the last entry, or the one with that line, in $EDITOR and run it",
     &Repl::edit},
    {":load", "FILE", "run a script or a notebook here", &Repl::load},
    {":save", "FILE", "write the statements that succeeded as a script", &Repl::save},
    {":trace", "on|off", "tell what each statement makes, views, copies and changes", &Repl::trace},
    {":time", "STATEMENT", "run a statement and say how long it took", &Repl::time},
    {":reset", "", "forget every variable and setting", &Repl::reset},
    {":help", "", "show this", &Repl::help},
}};

}  // namespace

int run_repl(Session& session, const Script& script) {
  catch_interrupts(SecondInterrupt::kWaits);
  return Repl(session).run(script);
}

}  // namespace tsh::interp
