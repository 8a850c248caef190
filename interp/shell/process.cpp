#include "interp/shell/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include "interp/eval/scope_exit.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"

namespace tsh::interp {
namespace {

using Exceeded = ProcessResult::Exceeded;

constexpr int kCannotStart = 127;  // A shell's status for a command that cannot be run.
// How late the time limit, or a Ctrl-C that came just before the wait, may be noticed.
constexpr int kPollMilliseconds = 50;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe for", "tensorsh");
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(reader());
    close_writer();
  }

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void close_writer() {
    if (writer() >= 0) close(std::exchange(ends_[1], -1));
  }

 private:
  std::array<int, 2> ends_{};
};

// Uses fork, as posix_spawn cannot ask for a signal at the parent's death.
pid_t start(std::vector<std::string> arguments, const std::string& folder, const Pipe& output,
            const Pipe& diagnostics) {
  arguments.insert(arguments.begin(), "tensorsh");
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_system_error("start tensorsh in", folder);
  if (child > 0) return child;

  // getppid() catches a parent that died before the prctl call.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      dup2(output.writer(), STDOUT_FILENO) >= 0 && dup2(diagnostics.writer(), STDERR_FILENO) >= 0 &&
      dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 && chdir(folder.c_str()) == 0) {
    execv("/proc/self/exe", argv.data());
  }
  std::perror("cannot start tensorsh");
  _exit(kCannotStart);
}

// Reads until the child has closed both pipes, or has exceeded a limit.
Exceeded capture(const Pipe& output, const Pipe& diagnostics, ProcessLimits limits,
                 ProcessResult& result) {
  std::array<pollfd, 2> pipes = {{{output.reader(), POLLIN, 0}, {diagnostics.reader(), POLLIN, 0}}};
  const std::array texts = {&result.output, &result.diagnostics};
  std::array<char, 65536> block;
  const auto started = std::chrono::steady_clock::now();
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    if (limits.time.count() > 0 && std::chrono::steady_clock::now() - started > limits.time)
      return Exceeded::kTime;
    const int ready = poll(pipes.data(), pipes.size(), kPollMilliseconds);
    if (ready < 0 && errno != EINTR) throw_system_error("wait for", "tensorsh");
    kernels::throw_if_interrupted();
    for (size_t i = 0; ready > 0 && i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      const ssize_t count = read(pipes[i].fd, block.data(), block.size());
      if (count < 0) throw_system_error("read the output of", "tensorsh");
      if (count == 0) pipes[i].fd = -1;  // poll passes over it from now on.
      texts[i]->append(block.data(), count);
    }
    if (result.output.size() + result.diagnostics.size() > limits.bytes) return Exceeded::kBytes;
  }
  return Exceeded::kNothing;
}

}  // namespace

ProcessResult run_self(std::vector<std::string> arguments, const std::string& folder,
                       ProcessLimits limits) {
  Pipe output;
  Pipe diagnostics;
  pid_t child = start(std::move(arguments), folder, output, diagnostics);
  const ScopeExit kill_child([&] {
    if (child == 0) return;  // It has been waited for.
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  });
  output.close_writer();
  diagnostics.close_writer();

  ProcessResult result;
  result.exceeded = capture(output, diagnostics, limits, result);
  if (result.exceeded != Exceeded::kNothing) return result;
  int status = 0;
  if (waitpid(std::exchange(child, 0), &status, 0) < 0) throw_system_error("wait for", "tensorsh");
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return result;
}

}  // namespace tsh::interp
