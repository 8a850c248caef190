#pragma once

#include <cstdint>

namespace tsh::interp {

// What Ctrl-C does while an earlier one is still pending, as in a long write that cannot stop.
enum class SecondInterrupt : uint8_t { kWaits, kExits };

// Makes Ctrl-C set kernels::interrupt_requested.
void catch_interrupts(SecondInterrupt second);

// Makes a write past `ulimit -f` an error, says why a truncated mapped file ends the process, and
// removes the temporary file of a save that a signal ends.
void catch_file_faults();

// From now on SIGTERM, SIGHUP and SIGPIPE stop the script as Ctrl-C does, so that a report can be
// written. If that takes 5 seconds, the process ends without it.
void defer_termination();
// If one of them came, ends the process as it would have.
void terminate_if_deferred();

}  // namespace tsh::interp
