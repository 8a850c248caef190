#include "interp/watch/program.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/io/errors.h"

namespace tsh::interp::watch {
namespace {

constexpr auto kRecorderArchive = std::to_array<unsigned char>({
#include "recorder.zip.inc"
});

constexpr std::array kPassedOn = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
constexpr timespec kNap = {0, 10'000'000};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// sitecustomize.py undoes these changes before the program starts.
std::vector<std::string> environment_with(const std::string& recorder, const std::string& channel,
                                          bool wants_variables) {
  const char* path = std::getenv("PYTHONPATH");
  std::vector<std::string> settings = {
      "PYTHONPATH=" + recorder + (path != nullptr ? std::string(":") + path : ""),
      "TENSORSH_CHANNEL=" + channel,
      wants_variables ? "TENSORSH_VARIABLES=1" : "TENSORSH_VARIABLES="};
  for (char** setting = environ; *setting != nullptr; ++setting) {
    if (!std::string_view(*setting).starts_with("PYTHONPATH=")) settings.emplace_back(*setting);
  }
  return settings;
}

}  // namespace

Program::Program(const WatchCommand& command, const std::string& channel, bool wants_variables)
    : recorder_(kRecorderArchive.size()) {
  std::ranges::copy(kRecorderArchive, recorder_.bytes().begin());
  std::vector<std::string> arguments = command.arguments;
  if (arguments.front().starts_with('-') && !arguments.front().starts_with("-m"))
    arguments.insert(arguments.begin(), "--");
  arguments.insert(arguments.begin(), command.python);
  std::vector<std::string> settings = environment_with(recorder_.path(), channel, wants_variables);

  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the exit status would be lost.
  sigemptyset(&handled_);
  for (const int signal : kPassedOn) sigaddset(&handled_, signal);
  sigaddset(&handled_, SIGCHLD);
  sigaddset(&handled_, SIGPIPE);  // The program must still be waited for if stderr has no reader.
  sigprocmask(SIG_BLOCK, &handled_, &original_mask_);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_mask_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&python_, command.python.c_str(), nullptr, &attributes,
                                 pointers_to(arguments).data(), pointers_to(settings).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw UsageError(fmt::format(
        "cannot start {}: {}\nhelp: name the Python that has PyTorch with --python PATH",
        in_quotes(command.python), std::strerror(error)));
  }
  start_witness();
}

Program::~Program() {
  stop_witness();
  // Discard the signals that arrived after the program ended, as they were meant for it.
  for (const timespec now = {}; sigtimedwait(&handled_, nullptr, &now) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

// A signal to the process group, as from Ctrl-C or torchrun, has reached the program already, and
// must not reach it twice. Nothing tells it from a signal to this process alone, except that
// another process of the group gets it too. The witness is such a process, and ends when it does.
void Program::start_witness() {
  const pid_t parent = getpid();
  witness_ = fork();
  if (witness_ != 0) return;
  prctl(PR_SET_NAME, "signal-witness");  // So that `pkill tensorsh` passes it by.
  sigdelset(&handled_, SIGCHLD);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
    while (sigwaitinfo(&handled_, nullptr) < 0) {
    }
  }
  _exit(0);
}

void Program::stop_witness() const {
  if (witness_ <= 0) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

bool Program::reached_whole_group() {
  constexpr int kMostNaps = 10;
  for (int nap = 0; witness_ > 0 && nap < kMostNaps; ++nap) {
    nanosleep(&kNap, nullptr);
    if (waitpid(witness_, nullptr, WNOHANG) == 0) continue;
    start_witness();
    return getpgid(python_) == getpgrp();
  }
  return false;
}

std::optional<Ending> Program::poll(bool naps) {
  const timespec patience = naps ? kNap : timespec{};
  const int signal = sigtimedwait(&handled_, nullptr, &patience);
  if (std::ranges::count(kPassedOn, signal) > 0 && !reached_whole_group()) kill(python_, signal);
  int status = 0;
  if (waitpid(python_, &status, WNOHANG) == 0) return std::nullopt;
  constexpr int kShellsSignalBase = 128;
  if (WIFSIGNALED(status)) return Ending{kShellsSignalBase + WTERMSIG(status), WTERMSIG(status)};
  return Ending{WEXITSTATUS(status)};
}

void end_like(Ending ending) {
  if (ending.signal == 0) return;
  std::fflush(stdout);
  const rlimit no_core = {};  // It would replace the program's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  std::raise(ending.signal);
}

}  // namespace tsh::interp::watch
