#include "interp/shell/block_editing.h"

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>
#include <utility>

// This uses FILE without declaring it.
#include <readline/readline.h>

#include "interp/shell/indentation.h"
#include "interp/syntax/lines.h"

namespace tsh::interp {
namespace {

// Who indents the entry. That is decided by the first key after the first automatic indent: a space
// or a tab shows a user who indents by hand, or a paste that the terminal has not marked as one.
enum class Indenter : uint8_t { kUndecided, kJustOffered, kEditor, kUser };

// Readline's commands take no context.
std::function<bool(std::string_view)> block_is_unfinished;
Indenter indenter = Indenter::kUndecided;

std::string_view buffer() { return {rl_line_buffer, static_cast<size_t>(rl_end)}; }

int line_start(int at) { return static_cast<int>(buffer().substr(0, at).rfind('\n') + 1); }
int line_end(int at) {
  return static_cast<int>(std::min(buffer().find('\n', at), buffer().size()));
}

// How many spaces stand before the cursor, or -1 if its line has anything else there.
int spaces_before_cursor() {
  const int start = line_start(rl_point);
  const std::string_view before = buffer().substr(start, rl_point - start);
  return before.find_first_not_of(' ') == std::string_view::npos ? rl_point - start : -1;
}

void replace_indent(const std::string& indent) {
  const int start = line_start(rl_point);
  const auto old_width = static_cast<int>(indent_of(buffer().substr(start)));
  const int column = rl_point - start - old_width;
  rl_delete_text(start, start + old_width);
  rl_point = start;
  rl_insert_text(indent.c_str());
  rl_point += std::max(column, 0);
}

void yield_indenting_to_user() {
  if (indenter != Indenter::kJustOffered || spaces_before_cursor() <= 0) return;
  indenter = Indenter::kUser;
  replace_indent("");
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

// Keeps the cursor's column, as far as the line at `start` reaches.
void move_to_line(int start) {
  auto column = std::count_if(rl_line_buffer + line_start(rl_point), rl_line_buffer + rl_point,
                              starts_character);
  const int end = line_end(start);
  rl_point = start;
  while (rl_point < end && (!starts_character(rl_line_buffer[rl_point]) || column-- > 0))
    ++rl_point;
}

// The commands

int insert_key(int count, int key) {
  if (key == ' ') yield_indenting_to_user();
  if (indenter == Indenter::kJustOffered) indenter = Indenter::kEditor;
  const int status = rl_insert(count, key);
  if (key == ':' && indenter == Indenter::kEditor) {
    if (const auto indent = indent_of_clause(buffer().substr(0, rl_point))) replace_indent(*indent);
  }
  return status;
}

int continue_or_accept(int count, int key) {
  if (line_end(rl_point) == rl_end) {
    rl_point = rl_end;
    if (!block_is_unfinished || !block_is_unfinished(buffer())) return rl_newline(count, key);
  }
  const std::string indent =
      indenter == Indenter::kUser ? "" : indent_after(buffer().substr(0, rl_point));
  if (indenter == Indenter::kUndecided && !indent.empty()) indenter = Indenter::kJustOffered;
  rl_insert_text(('\n' + indent).c_str());
  return 0;
}

// Ctrl-D on the blank last line of a block ends the block.
int delete_or_accept(int count, int key) {
  return rl_point == rl_end && line_start(rl_point) > 0 && spaces_before_cursor() >= 0
             ? rl_newline(count, key)
             : rl_delete(count, key);
}

int dedent_or_rub_out(int count, int key) {
  const int spaces = spaces_before_cursor();
  if (indenter == Indenter::kJustOffered) indenter = Indenter::kEditor;
  return rl_rubout(spaces > 0 ? (spaces - 1) % static_cast<int>(kBlockIndent.size()) + 1 : count,
                   key);
}

int move_up(int count, int key) {
  if (line_start(rl_point) == 0) return rl_get_previous_history(count, key);
  move_to_line(line_start(line_start(rl_point) - 1));
  return 0;
}

int move_down(int count, int key) {
  if (line_end(rl_point) == rl_end) return rl_get_next_history(count, key);
  move_to_line(line_end(rl_point) + 1);
  return 0;
}

int move_to_start(int /*count*/, int /*key*/) {
  rl_point = line_start(rl_point);
  return 0;
}

int move_to_end(int /*count*/, int /*key*/) {
  rl_point = line_end(rl_point);
  return 0;
}

int kill_to_start(int /*count*/, int /*key*/) {
  const int start = line_start(rl_point);
  rl_kill_text(rl_point, start);
  rl_point = start;
  return 0;
}

// At the end of a line, it joins the next one.
int kill_to_end(int /*count*/, int /*key*/) {
  rl_kill_text(rl_point, std::min(std::max(line_end(rl_point), rl_point + 1), rl_end));
  return 0;
}

void replace_command(Keymap keymap, rl_command_func_t* old, rl_command_func_t* replacement) {
  for (KEYMAP_ENTRY& entry : std::span(keymap, KEYMAP_SIZE)) {
    if (entry.type == ISFUNC && entry.function == old) entry.function = replacement;
    if (entry.type == ISKMAP)
      replace_command(reinterpret_cast<Keymap>(entry.function), old, replacement);
  }
}

// Readline has no prompt for later lines, so it is shown a copy of the buffer that has them.
void redisplay_with_prompts() {
  // Readline may handle a signal as it draws, and then draws again.
  static bool shows_copy = false;
  if (shows_copy) return rl_redisplay();
  std::string shown;
  for (const char byte : buffer()) {
    shown += byte;
    if (byte == '\n') shown += kLaterPrompt;
  }
  const auto shifted = [](int at) {
    const auto breaks = std::ranges::count(buffer().substr(0, at), '\n');
    return at + static_cast<int>(breaks * kLaterPrompt.size());
  };
  const int point = std::exchange(rl_point, shifted(rl_point));
  const int mark = std::exchange(rl_mark, shifted(rl_mark));
  const int end = std::exchange(rl_end, static_cast<int>(shown.size()));
  char* const text = std::exchange(rl_line_buffer, shown.data());
  shows_copy = true;
  rl_redisplay();
  shows_copy = false;
  rl_line_buffer = text;
  rl_end = end;
  rl_mark = mark;
  rl_point = point;
}

}  // namespace

void enable_block_editing() {
  // Or readline would bind the terminal's erase and kill keys afresh for each entry.
  rl_variable_bind("bind-tty-special-chars", "off");
  using Replacement = std::pair<rl_command_func_t*, rl_command_func_t*>;
  for (const auto& [old, replacement] :
       std::initializer_list<Replacement>{{rl_insert, insert_key},
                                          {rl_newline, continue_or_accept},
                                          {rl_delete, delete_or_accept},
                                          {rl_rubout, dedent_or_rub_out},
                                          {rl_get_previous_history, move_up},
                                          {rl_get_next_history, move_down},
                                          {rl_beg_of_line, move_to_start},
                                          {rl_end_of_line, move_to_end},
                                          {rl_unix_line_discard, kill_to_start},
                                          {rl_kill_line, kill_to_end}}) {
    replace_command(rl_get_keymap(), old, replacement);
  }
  rl_bind_keyseq_in_map("\\e\\C-m", rl_newline, emacs_standard_keymap);
  rl_redisplay_function = redisplay_with_prompts;
}

void start_block(std::function<bool(std::string_view)> is_unfinished) {
  block_is_unfinished = std::move(is_unfinished);
  indenter = Indenter::kUndecided;
}

bool try_indent() {
  const int start = line_start(rl_point);
  if (!unindented(buffer().substr(start, rl_point - start)).empty()) return false;
  yield_indenting_to_user();
  rl_insert_text(std::string(kBlockIndent).c_str());
  return true;
}

}  // namespace tsh::interp
