#include "interp/shell/signals.h"

#include <unistd.h>

#include <csignal>

#include "interp/shell/options.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

void request_interrupt(int /*signal*/) { kernels::interrupt_requested = true; }

void request_interrupt_or_exit(int /*signal*/) {
  if (kernels::interrupt_requested.exchange(true)) _exit(kExitInterrupted);
}

}  // namespace

void catch_interrupts(SecondInterrupt second) {
  struct sigaction action = {};
  action.sa_handler =
      second == SecondInterrupt::kExits ? request_interrupt_or_exit : request_interrupt;
  action.sa_flags = SA_RESTART;  // Output must not be cut short. Sleeps and polls still wake.
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace tsh::interp
