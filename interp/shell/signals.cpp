#include "interp/shell/signals.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <tuple>

#include "interp/shell/options.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/draft.h"
#include "runtime/io/input.h"

namespace tsh::interp {
namespace {

void request_interrupt(int /*signal*/) { kernels::interrupt_requested = true; }

void request_interrupt_or_exit(int /*signal*/) {
  if (!kernels::interrupt_requested.exchange(true)) return;
  io::abandon_draft();
  _exit(kExitInterrupted);
}

volatile std::sig_atomic_t deferred_signal = 0;

// `timeout` sends its signal twice, so a second one cannot mean haste. An alarm sets the limit.
void defer(int signal) {
  constexpr unsigned kGraceSeconds = 5;
  if (deferred_signal != 0) return;
  deferred_signal = signal;
  kernels::interrupt_requested = true;
  alarm(kGraceSeconds);
}

// The handler has been reset, so the signal ends the process as it would have.
void abandon_draft_and_end(int signal) {
  io::abandon_draft();
  std::raise(signal);
}

// On return the access faults again, and then meets the default action.
void explain_bus_error(int /*signal*/, siginfo_t* info, void* /*context*/) {
  io::abandon_draft();
  if (!io::is_mapped(info->si_addr)) return;
  constexpr std::string_view kMessage =
      "tensorsh: a mapped tensor's file was truncated by another program, or can no longer be "
      "read\nhelp: load a file that may be rewritten in place without mmap=True\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kExitFailure);
}

}  // namespace

void catch_file_faults() {
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction action = {};
  action.sa_sigaction = explain_bus_error;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGBUS, &action, nullptr);

  // Besides the usual two, what Ctrl-\, `ulimit -t` and job schedulers send.
  for (const int signal : {SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2}) {
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;  // As under nohup.
    action.sa_handler = abandon_draft_and_end;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

void catch_interrupts(SecondInterrupt second) {
  struct sigaction action = {};
  action.sa_handler =
      second == SecondInterrupt::kExits ? request_interrupt_or_exit : request_interrupt;
  action.sa_flags = SA_RESTART;  // Output must not be cut short. Sleeps and polls still wake.
  sigaction(SIGINT, &action, nullptr);
}

void defer_termination() {
  for (const int signal : {SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, defer) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  }
}

void terminate_if_deferred() {
  if (deferred_signal == 0) return;
  std::fflush(stdout);
  std::signal(deferred_signal, SIG_DFL);
  std::raise(deferred_signal);
}

}  // namespace tsh::interp
