#include "runtime/base/diagnostic.h"

#include <fmt/core.h>

namespace tsh {
namespace {

constexpr std::string_view kHelpStart = "\nhelp: ";

std::string quoted(const Place& place) {
  return fmt::format(" {} {}: {}", place.preposition, place.quote.line, place.quote.text);
}

}  // namespace

std::string Fact::brief() const {
  return place ? fmt::format("{} {} {}", text, place->preposition, place->quote.line) : text;
}

Diagnostic::Diagnostic(const std::string& text) {
  const size_t help_start = text.find(kHelpStart);
  if (help_start != std::string::npos) help = text.substr(help_start + kHelpStart.size());
  std::string_view rest = std::string_view(text).substr(0, help_start);
  for (size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
    end = rest.find('\n');
    facts.emplace_back(std::string(rest.substr(0, end)));
  }
}

std::string Diagnostic::message() const {
  std::string lines;
  for (const Fact& fact : facts) {
    if (&fact != facts.data()) lines += '\n';
    lines += fact.text;
    if (fact.place) lines += quoted(*fact.place);
    for (const Place& caller : fact.callers) lines += "\n  called" + quoted(caller);
  }
  return lines;
}

std::string Diagnostic::text() const {
  return help.empty() ? message() : message().append(kHelpStart).append(help);
}

}  // namespace tsh
