#include "interp/shell/progress.h"

#include <fmt/core.h>

#include "interp/explore/text.h"
#include "interp/shell/console.h"
#include "runtime/core/storage.h"
#include "runtime/io/output.h"

namespace tsh::interp {
namespace {

// A smaller save is over before anyone could read the line.
constexpr int64_t kLongSaveBytes = int64_t{64} << 20;
constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

void show_progress_of_saves(const Options& options) {
  if (!is_terminal(stderr)) return;
  io::progress_handler = [options](std::string_view name, int64_t done, int64_t total) {
    if (total < kLongSaveBytes) return;
    if (done == total) return write_error(kClearLine);
    const std::string line = fmt::format("{:3}% of {} saved to {}", done / (total / 100),
                                         bytes_text(total), escape_controls(name));
    write_error(fmt::format("{}{}", kClearLine,
                            truncate_to_width(line, error_terminal(options).width - 1)));
  };
}

}  // namespace tsh::interp
