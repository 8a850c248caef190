#include "interp/shell/user_tools.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "interp/shell/console.h"
#include "interp/system/files.h"

namespace tsh::interp {
namespace {

// Only its owner can read it.
class TemporaryFile {
 public:
  TemporaryFile(std::string_view ending, std::string_view text)
      : path_((std::filesystem::temp_directory_path() / "tensorsh-XXXXXX").concat(ending)) {
    const int descriptor = mkstemps(path_.data(), static_cast<int>(ending.size()));
    const File file(descriptor >= 0 ? fdopen(descriptor, "w") : nullptr);
    if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
        std::fflush(file.get()) != 0)
      throw_system_error("write", path_);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// By the shell, as $EDITOR and $PAGER may hold arguments. Returns the exit status.
int run_on_file(std::string_view command, const TemporaryFile& file) {
  std::fflush(stdout);
  const std::string line = fmt::format("{} {}", command, shell_quoted(file.path()));
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor, cert-env33-c)
  return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

std::string_view program_in(const char* variable, std::string_view fallback) {
  const char* chosen = std::getenv(variable);
  return chosen != nullptr && *chosen != '\0' ? chosen : fallback;
}

}  // namespace

std::string edit_text(std::string_view text) {
  const TemporaryFile file(".py", text);  // So that an editor knows the syntax.
  const std::string_view editor = program_in("EDITOR", program_in("VISUAL", "vi"));
  if (const int status = run_on_file(editor, file); status != 0) {
    throw RuntimeError(
        "the editor '{}' ended with status {}, so nothing was run\nhelp: to use another, set "
        "EDITOR",
        editor, status);
  }
  return read_file(file.path());
}

void write_paged(std::string_view text, const Options& options) {
  constexpr int kNotFound = 127;
  const bool is_long =
      is_terminal(stdin) && std::ranges::count(text, '\n') >= output_height(options);
  if (!is_long || run_on_file(fmt::format("({}) <", program_in("PAGER", "less -R")),
                              {".txt", text}) == kNotFound)
    write_output(text);
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::strchr("_./=-", byte) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? R"('\'')" : std::string(1, byte);
  return quoted + "'";
}

}  // namespace tsh::interp
