#include "interp/shell/signals.h"

#include <unistd.h>

#include <csignal>
#include <tuple>

#include "interp/shell/options.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/input.h"

namespace tsh::interp {
namespace {

void request_interrupt(int /*signal*/) { kernels::interrupt_requested = true; }

void request_interrupt_or_exit(int /*signal*/) {
  if (kernels::interrupt_requested.exchange(true)) _exit(kExitInterrupted);
}

// On return the access faults again, and then meets the default action.
void explain_bus_error(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (!io::is_mapped(info->si_addr)) return;
  constexpr std::string_view kMessage =
      "tensorsh: a loaded tensor's file was truncated by another program, or can no longer be "
      "read\nclone() what you load from a file that may be rewritten in place\n";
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
}

void catch_interrupts(SecondInterrupt second) {
  struct sigaction action = {};
  action.sa_handler =
      second == SecondInterrupt::kExits ? request_interrupt_or_exit : request_interrupt;
  action.sa_flags = SA_RESTART;  // Output must not be cut short. Sleeps and polls still wake.
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace tsh::interp
