#pragma once

// Takes the recorder's records, hands each to whoever deals with it, and counts what was not seen.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interp/shell/session.h"
#include "interp/watch/channel.h"
#include "interp/watch/failures.h"

namespace tsh::interp::watch {

struct Tally {
  bool has_started = false;
  bool has_pytorch = false;
  bool has_ended = false;  // Python has run its exit handlers.
  std::string obstacle;    // Why PyTorch cannot be watched, as an error's message. Or empty.
  int64_t operations = 0;
  int64_t skipped = 0;
  int64_t unreadable = 0;  // Records.
  int64_t compiled_calls = 0;
  int64_t earlier_threads = 0;
  bool has_other_processes = false;
  bool has_explanation = false;  // Of an error, caught or not.
  std::string unexplained;       // An uncaught exception, as "ValueError on line 3". Or empty.
};

class Listener {
 public:
  Listener(Session& session, Channel& channel, Findings& findings);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  void take(std::string_view line);  // Counts a malformed record, and does not throw.
  void finish(bool has_failed);

  const Tally& tally() const { return tally_; }

 private:
  void take_words(Words words);
  void take_object(const Record& record);
  void take_status(const std::string& kind, const Record& record);
  void answer(const Record& question);

  Session& session_;
  Channel& channel_;
  Replay replay_;
  Failures failures_;
  Tally tally_;
  decltype(context.describe_route) explorers_route_ = context.describe_route;
};

}  // namespace tsh::interp::watch
