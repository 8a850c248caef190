#include "interp/shell/history.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "interp/explore/text.h"
#include "interp/system/files.h"

namespace tsh::interp {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFirstMark = ">>> ";
constexpr std::string_view kLaterMark = "... ";

fs::path state_folder() {
  // The XDG rules say to ignore a relative path.
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return state;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0')
    throw RuntimeError("neither XDG_STATE_HOME nor HOME is set");
  return fs::path(home) / ".local/state";
}

fs::path history_file() { return state_folder() / "tensorsh/history"; }

// Entries may hold secrets. Earlier versions made the file readable by all.
void make_private(const fs::path& path) {
  std::error_code error;  // Not every file system has modes.
  if (!fs::is_regular_file(path, error)) return;
  fs::permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                  error);
}

std::string encode(std::string_view entry) {
  std::string text;
  for (const std::string_view line : split_lines(entry)) {
    text.append(text.empty() ? kFirstMark : kLaterMark).append(line) += '\n';
  }
  return text;
}

std::vector<std::string> decode(std::string_view text) {
  std::vector<std::string> entries;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with(kFirstMark)) {
      entries.emplace_back(line.substr(kFirstMark.size()));
    } else if (line.starts_with(kLaterMark) && !entries.empty()) {
      entries.back().append("\n").append(line.substr(kLaterMark.size()));
    }
  }
  return entries;
}

}  // namespace

std::vector<std::string> load_history() {
  const fs::path path = history_file();
  std::error_code error;
  if (!fs::exists(path, error)) return {};
  make_private(path);
  std::vector<std::string> entries = decode(read_file(path));

  // Rewritten seldom, since a rewrite can lose a line that another REPL is just appending.
  if (std::ssize(entries) > 2 * kHistoryLength) {
    entries.erase(entries.begin(), entries.end() - kHistoryLength);
    std::string text;
    for (const std::string& entry : entries) text += encode(entry);
    write_file_atomically(path, text);
  }
  return entries;
}

void append_to_history(std::string_view entry) {
  const fs::path path = history_file();
  std::error_code error;  // Opening the file reports it.
  if (fs::create_directories(path.parent_path(), error)) {
    fs::permissions(path.parent_path(), fs::perms::owner_all, error);
  }
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const File file(descriptor >= 0 ? fdopen(descriptor, "a") : nullptr);
  const std::string text = encode(entry);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0)
    throw_system_error("write", path.string());
}

}  // namespace tsh::interp
