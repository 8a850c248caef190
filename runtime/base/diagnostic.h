#pragma once

// What an error or a warning says, as data, so that it can be shown as text or written as JSON.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/site.h"

namespace tsh {

// Another line of the program that a diagnostic refers to.
struct Place {
  std::string_view role;         // Such as "saved", "changed" or "caller".
  std::string_view preposition;  // What leads to it in a sentence: "on" or "from".
  Site site;
  Quote quote;
};

struct Fact {
  Fact(std::string words) : text(std::move(words)) {}
  Fact(const char* words) : text(words) {}

  std::string brief() const;  // With the place's line, but not its code or callers.

  std::string text;
  std::optional<Place> place;
  std::vector<Place> callers;  // That led to `place`, innermost first.
};

struct Diagnostic {
  Diagnostic(std::vector<Fact> all, std::string advice)
      : facts(std::move(all)), help(std::move(advice)) {}
  // Parses a message that refers to no other line: each line is a fact, and a final "help: " starts
  // the advice.
  Diagnostic(const std::string& text);

  std::string message() const;  // The facts, each on a line.
  std::string text() const;     // The message, then the advice.

  std::vector<Fact> facts;  // The first says what is wrong, with the values.
  std::string help;
};

}  // namespace tsh
