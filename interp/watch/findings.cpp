#include "interp/watch/findings.h"

#include <algorithm>

#include "interp/explore/text.h"
#include "interp/shell/console.h"
#include "interp/shell/diagnostics.h"
#include "interp/watch/repro.h"

namespace tsh::interp::watch {

void Findings::add_warning(const Warning& warning, const Where& where,
                           const Reproducer& reproducer) {
  // A package's line is reported for each of the user's lines that leads to it.
  const uint32_t caller = where.is_installed ? where.caller.begin : 0;
  if (!warned_.emplace(where.site.begin, where.site.end, caller, warning.tag).second) return;
  const Finding& finding =
      add({/*is_error=*/false, std::string(warning.tag), warning.diagnose()}, where, reproducer);
  show(render_warning(finding.name, finding.diagnostic.text(), finding.trace,
                      error_terminal(options_)));
}

void Findings::add_error(Diagnostic diagnostic, const Where& where, const std::string& script,
                         std::string_view error_class) {
  const Finding& finding = add({/*is_error=*/true, std::string(error_class), std::move(diagnostic)},
                               where, [&] { return script; });
  show(render_error(finding.name, finding.diagnostic.text(), finding.trace,
                    error_terminal(options_)));
}

const Finding& Findings::add(Finding finding, const Where& where, const Reproducer& reproducer) {
  finding.trace = {where.site};
  if (where.is_installed) finding.trace.push_back(where.caller);
  if (findings_.empty()) repro_ = repro_script(finding, reproducer());
  return findings_.emplace_back(std::move(finding));
}

void Findings::show_note(std::string_view message, Site site) const {
  show(render_note(message, site, error_terminal(options_)));
}

// In one write, so that the texts of several ranks do not mix.
void Findings::show(std::string_view text) const {
  write_error(rank_ ? fmt::format("[rank {}] {}", *rank_, text) : std::string(text));
}

int64_t Findings::warning_count() const {
  return std::ranges::count(findings_, false, &Finding::is_error);
}

}  // namespace tsh::interp::watch
