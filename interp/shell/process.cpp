#include "interp/shell/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "interp/system/files.h"

namespace tsh::interp {
namespace {

// Files, unlike pipes, never fill up and block a child that nobody is reading.
File make_capture_file() {
  File file(std::tmpfile());
  if (!file) throw_system_error("make a temporary file in", P_tmpdir);
  return file;
}

std::string read_capture_file(const File& file, std::string_view name) {
  if (std::fseek(file.get(), 0, SEEK_SET) != 0) throw_system_error("read", name);
  return read_stream(file.get(), name);
}

}  // namespace

ProcessResult run_self(std::vector<std::string> arguments, const std::string& folder) {
  arguments.insert(arguments.begin(), "tensorsh");
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const File output = make_capture_file();
  const File diagnostics = make_capture_file();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(diagnostics.get()), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    throw_system_error("start tensorsh in", folder);
  }

  int status = 0;
  if (waitpid(child, &status, 0) < 0) throw_system_error("wait for tensorsh in", folder);
  return {
      .output = read_capture_file(output, "standard output"),
      .diagnostics = read_capture_file(diagnostics, "standard error"),
      .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
      .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
  };
}

}  // namespace tsh::interp
