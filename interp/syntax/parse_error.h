#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "interp/syntax/source.h"

namespace tsh::interp {

// Text that is not a program. The message is laid out like an Error's.
struct ParseError : std::runtime_error {
  enum class Kind : uint8_t {
    kInvalid,        // No further line could make the text valid.
    kLeftOut,        // It is Python, but not of our subset.
    kOpenDelimiter,  // The text ends in a bracket, in a triple quote or after a backslash.
    kMissingBlock,   // The text ends where a compound statement must go on.
  };

  ParseError(SourceRange where, const std::string& message, Kind of_kind = Kind::kInvalid)
      : std::runtime_error(message), range(where), kind(of_kind) {}

  SourceRange range;
  Kind kind;
};

// Whatever walks the tree recurses once for each level, so this bounds its use of the stack. Long
// chains (a + b + c, a.f().g(), elif) are flat and do not count.
inline constexpr int kMaxSyntaxNesting = 200;

// Counts one level of brackets, blocks or prefix operators against the limit while it is in scope.
class NestingLevel {
 public:
  NestingLevel(int& depth, SourceRange where) : depth_(depth) {
    if (depth_ == kMaxSyntaxNesting) {
      throw ParseError(
          where, "this code is nested past the limit of " + std::to_string(kMaxSyntaxNesting) +
                     " levels\nhelp: move an inner part into a variable or a function");
    }
    ++depth_;
  }
  NestingLevel(const NestingLevel&) = delete;
  NestingLevel& operator=(const NestingLevel&) = delete;
  ~NestingLevel() { --depth_; }

 private:
  int& depth_;
};

[[noreturn]] inline void refuse_left_out(SourceRange where, const std::string& feature,
                                         const std::string& advice) {
  throw ParseError(where, "tensorsh leaves out " + feature + "\nhelp: " + advice,
                   ParseError::Kind::kLeftOut);
}

}  // namespace tsh::interp
