#include "interp/shell/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace tsh::interp {
namespace {

constexpr int kReportWidth = 80;

bool environment_allows_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  return (no_colour == nullptr || *no_colour == '\0') &&
         (term == nullptr || std::string_view(term) != "dumb");
}

std::optional<winsize> window_of(std::FILE* stream, const Options& options) {
  winsize size{};
  if (options.stable || ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size;
}

Terminal describe(std::FILE* stream, const Options& options, int default_width) {
  const std::optional<winsize> size = window_of(stream, options);
  return {
      .width = size && size->ws_col > 0 ? size->ws_col : default_width,
      .colour = options.colour == ColourChoice::kAuto ? size && environment_allows_colour()
                                                      : options.colour == ColourChoice::kAlways,
  };
}

}  // namespace

Terminal output_terminal(const Options& options) { return describe(stdout, options, kReportWidth); }

Terminal error_terminal(const Options& options) {
  return describe(stderr, options, kUnlimitedWidth);
}

int output_height(const Options& options) {
  const std::optional<winsize> size = window_of(stdout, options);
  return size && size->ws_row > 0 ? size->ws_row : std::numeric_limits<int>::max();
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

// A failed write sets the stream's error flag, which run_program checks before it returns.
void write_output(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void write_error(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace tsh::interp
