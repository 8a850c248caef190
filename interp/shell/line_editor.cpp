#include "interp/shell/line_editor.h"

#include <poll.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

// These use FILE without declaring it.
#include <readline/history.h>
#include <readline/readline.h>

#include "interp/shell/block_editing.h"
#include "interp/shell/console.h"
#include "interp/shell/history.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

// Readline's callbacks take no context.
const Completer* active_completer = nullptr;
Completions completions;  // For the latest Tab.
bool wants_editor = false;
std::string earlier_lines;  // Of an entry that is read line by line.

std::string_view text_before_cursor() { return {rl_line_buffer, static_cast<size_t>(rl_point)}; }

// Readline's own reader goes on waiting after a signal. This one gives up the line on Ctrl-C.
int read_key(std::FILE* stream) {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  for (;;) {
    const int pending = rl_pending_signal();
    if (pending == SIGINT) {
      rl_point = rl_end;  // So that the next prompt starts below all of a block.
      rl_redisplay_function();
    }
    rl_check_signals();
    if (pending == SIGTSTP) rl_forced_update_display();  // We are back from Ctrl-Z.
    if (kernels::interrupt_requested) return READERR;

    // SIGINT is blocked from the last check until ppoll starts to wait, so that none is missed.
    sigset_t usual;
    pthread_sigmask(SIG_BLOCK, &interrupt, &usual);
    pollfd input = {.fd = fileno(stream), .events = POLLIN};
    const bool signalled =
        rl_pending_signal() != 0 || (ppoll(&input, 1, nullptr, &usual) < 0 && errno == EINTR);
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
    if (!signalled) return rl_getc(stream);
  }
}

// Readline asks for one match after another, starting with `tried` 0, and frees each.
char* next_word(const char* /*prefix*/, int tried) {
  static size_t index = 0;
  index = tried == 0 ? 0 : index + 1;
  const std::vector<std::string>& words = completions.words;
  return index < words.size() ? strdup(words[index].c_str()) : nullptr;
}

std::string bytes_between_names() {
  std::string bytes;
  for (char byte = 1; byte < '\x7f'; ++byte) {
    if (!is_name_byte(byte)) bytes += byte;
  }
  return bytes;
}

char** complete_word(const char* prefix, int /*start*/, int /*end*/) {
  rl_attempted_completion_over = 1;  // Or it would go on to file names.
  rl_completion_suppress_append = 1;
  return rl_completion_matches(
      prefix, completions.wants_file_name ? rl_filename_completion_function : next_word);
}

int indent_or_complete(int /*count*/, int /*key*/) {
  if (try_indent()) return 0;
  static std::string breaks;
  completions = (*active_completer)(earlier_lines + std::string(text_before_cursor()));
  breaks = completions.word_follows != '\0' ? std::string(1, completions.word_follows)
                                            : bytes_between_names();
  rl_completer_word_break_characters = breaks.c_str();
  return rl_complete_internal('!');  // Lists the matches at once if there are several.
}

int accept_for_editor(int count, int key) {
  wants_editor = true;
  return rl_newline(count, key);
}

Input read_once(const std::string& prompt) {
  wants_editor = false;
  std::fflush(stdout);
  kernels::interrupt_requested = false;
#if RL_READLINE_VERSION >= 0x0802
  rl_eof_found = 0;  // If still set by a cancelled line, it makes readline print a blank one.
#endif
  char* const line = readline(prompt.c_str());
  Input input = {.kind = Input::Kind::kEnd};
  if (kernels::interrupt_requested.exchange(false)) {
    input = {Input::Kind::kInterrupt, rl_line_buffer};
  } else if (line != nullptr) {
    input = {wants_editor ? Input::Kind::kForEditor : Input::Kind::kText, line};
  }
  // With bracketed paste on, readline itself ends the prompt's line.
  if (line == nullptr && std::string_view(rl_variable_value("enable-bracketed-paste")) != "on") {
    rl_crlf();
  }
  std::free(line);
  return input;
}

}  // namespace

LineEditor::LineEditor(Completer completer) : completer_(std::move(completer)) {
  active_completer = &completer_;
  std::setlocale(LC_CTYPE, "C.UTF-8");  // The default, unless the environment names a locale.
  rl_readline_name = "tensorsh";
  rl_outstream = is_terminal(stdout) ? stdout : stderr;
  rl_getc_function = read_key;
  rl_attempted_completion_function = complete_word;
  rl_initialize();
  rl_bind_key('\t', indent_or_complete);
  rl_bind_keyseq_in_map("\\C-x\\C-e", accept_for_editor, emacs_standard_keymap);
  const bool can_redraw = rl_get_termcap("up") != nullptr;
  edits_blocks_ = is_terminal(stdin) && is_terminal(rl_outstream) && can_redraw;
  if (edits_blocks_) enable_block_editing();
  stifle_history(kHistoryLength);
}

LineEditor::~LineEditor() { active_completer = nullptr; }

Input LineEditor::read(const std::string& prompt,
                       const std::function<bool(std::string_view)>& is_unfinished) {
  start_block(is_unfinished);
  earlier_lines.clear();
  Input input = read_once(prompt);
  while (!edits_blocks_ && input.kind == Input::Kind::kText && is_unfinished &&
         is_unfinished(input.text)) {
    earlier_lines = input.text + '\n';
    input = read_once(std::string(kLaterPrompt));
    input.text.insert(0, earlier_lines);
    // Ctrl-D ends a block, as a blank line does.
    if (input.kind == Input::Kind::kEnd) return {Input::Kind::kText, input.text};
  }
  return input;
}

bool LineEditor::remember(const std::string& entry) {
  const HIST_ENTRY* last = history_get(history_base + history_length - 1);
  if (last != nullptr && entry == last->line) return false;
  add_history(entry.c_str());
  return true;
}

}  // namespace tsh::interp
