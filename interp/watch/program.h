#pragma once

// The user's Python, as a child that has the recorder on its path. To whoever sends signals or
// waits for the exit status, tensorsh stands for it. It is not ended if tensorsh dies.

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>

#include "interp/shell/command_line.h"
#include "interp/watch/memory_file.h"

namespace tsh::interp::watch {

struct Ending {
  int status = 0;
  int signal = 0;  // Not 0 if a signal ended it.
};

class Program {
 public:
  // Throws UsageError if the Python cannot be started.
  Program(const WatchCommand& command, const std::string& channel, bool wants_variables);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  // Forwards a pending signal to the program, and returns its ending if it has ended. With `naps`,
  // first waits a few milliseconds for a signal.
  std::optional<Ending> poll(bool naps);

 private:
  void start_witness();
  void stop_witness() const;
  bool reached_whole_group();

  MemoryFile recorder_;
  sigset_t handled_{};
  sigset_t original_mask_{};
  pid_t python_ = 0;
  pid_t witness_ = 0;
};

// Ends this process by the same signal, if it was one that ended the program.
void end_like(Ending ending);

}  // namespace tsh::interp::watch
