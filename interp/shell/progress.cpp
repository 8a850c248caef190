#include "interp/shell/progress.h"

#include <fmt/core.h>

#include "interp/explore/text.h"
#include "interp/shell/console.h"
#include "runtime/core/storage.h"
#include "runtime/io/progress.h"

namespace tsh::interp {
namespace {

// A smaller file is done before anyone could read the line, unless the disk is slow.
constexpr int64_t kLargeFileBytes = int64_t{64} << 20;
constexpr std::chrono::milliseconds kNoticeableDelay(500);
constexpr std::string_view kClearLine = "\r\x1b[K";

// Empty if the line should not be there.
std::string line_for(const io::Progress& progress) {
  const bool is_long = progress.total >= kLargeFileBytes ||
                       std::chrono::steady_clock::now() - progress.start >= kNoticeableDelay;
  if (!is_long || progress.done() == progress.total) return {};
  return fmt::format("{:3}% of {} {} {}", 100 * progress.done() / progress.total,
                     bytes_text(progress.total),
                     progress.direction == io::Direction::kSaving ? "saved to" : "loaded from",
                     escape_controls(progress.name));
}

}  // namespace

void show_progress_of_files(const Options& options) {
  if (!is_terminal(stderr)) return;
  io::Progress::handler = [options, shown = std::string()](const io::Progress& progress) mutable {
    std::string line = line_for(progress);
    if (line == shown) return;
    shown = std::move(line);
    write_error(fmt::format("{}{}", kClearLine,
                            truncate_to_width(shown, error_terminal(options).width - 1)));
  };
}

}  // namespace tsh::interp
