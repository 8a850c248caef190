#include "interp/shell/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace tsh::interp {
namespace {

constexpr int kReportWidth = 80;

bool environment_allows_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  return (no_colour == nullptr || *no_colour == '\0') &&
         (term == nullptr || std::string_view(term) != "dumb");
}

Terminal describe(std::FILE* stream, const Options& options, int default_width) {
  winsize size{};
  const bool live = !options.stable && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;
  return {
      .width = live && size.ws_col > 0 ? size.ws_col : default_width,
      .colour = options.colour == ColourChoice::kAuto ? live && environment_allows_colour()
                                                      : options.colour == ColourChoice::kAlways,
  };
}

}  // namespace

Terminal output_terminal(const Options& options) { return describe(stdout, options, kReportWidth); }

Terminal error_terminal(const Options& options) {
  return describe(stderr, options, kUnlimitedWidth);
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

// A failed write sets the stream's error flag, which run_program checks before it returns.
void write_output(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void write_error(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace tsh::interp
