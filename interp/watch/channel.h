#pragma once

// The way from the recorder: lines of ASCII in shared memory. _channel.py has the other end.
//
// The memory has three parts: two buffers that the recorder fills in turn, and the reply to its
// latest question. A byte is 0 until it has been written, so there is no position to share, and the
// order in which stores become visible does not matter.

#include <functional>
#include <string>
#include <string_view>

#include "interp/watch/memory_file.h"

namespace tsh::interp::watch {

class Channel {
 public:
  static constexpr size_t kPartSize = size_t{1} << 20;

  std::string path() const { return file_.path(); }

  // Gives `take` each whole line that has arrived in the current buffer, without its end. Returns
  // whether that finished the buffer, so that more may be waiting.
  bool read(const std::function<void(std::string_view line)>& take);
  bool ends_in_mid_line() const { return !unfinished_.empty(); }

  // `text` has no 0 in it, and is shorter than a part.
  void reply(std::string_view text);

 private:
  MemoryFile file_{3 * kPartSize};
  size_t position_ = 0;  // In the two buffers.
  std::string unfinished_;
};

}  // namespace tsh::interp::watch
