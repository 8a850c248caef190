#include "interp/shell/diagnostics.h"

#include <string>
#include <vector>

#include "interp/explore/text.h"
#include "tests/unit/catch.h"

namespace tsh::interp {
namespace {

using Lines = std::vector<std::string>;

constexpr Terminal kNarrow = {.width = 40, .colour = false};

SourceRange range_of(const Source& source, std::string_view part) {
  const auto begin = static_cast<uint32_t>(source.offset + source.text.find(part));
  return {begin, begin + static_cast<uint32_t>(part.size())};
}

Lines lines_of(std::string_view text) {
  const auto lines = split_lines(text);
  return {lines.begin(), lines.end()};
}

Lines warning_at(std::string_view code, std::string_view part, std::string_view message = "m") {
  const SourceRange trace[] = {range_of(add_source("a", code), part)};
  return lines_of(render_warning("tag", message, trace, kNarrow));
}

}  // namespace

TEST_CASE("text that a terminal would obey is spelt out", "[shell]") {
  CHECK(escape_controls("a\x1b[2J\t\n\x7f") == R"(a\x1b[2J\t\n\x7f)");
  CHECK(escape_controls("\xc2\x9b \xe2\x80\xa8 \xff \xe5\xbc") == R"(\x9b \u2028 \xff \xe5\xbc)");
  CHECK(escape_controls("größe 张量") == "größe 张量");
}

TEST_CASE("text is measured, cut and wrapped in columns", "[shell]") {
  CHECK(display_width("张量e\xcc\x81") == 5);
  CHECK(display_width(paint("abc", Style::kRed, true)) == 3);
  CHECK(truncate_to_width("abcd", 4) == "abcd");
  CHECK(truncate_to_width("abcde", 4) == "abc…");
  CHECK(truncate_to_width("张量张量", 4) == "张…");
  CHECK(wrap("", 5) == Lines{""});
  CHECK(wrap("  a  b unbreakable c d ", 6) == Lines{"  a  b", "  unbreakable", "  c d"});
}

TEST_CASE("the caret stands under the range", "[shell]") {
  CHECK(warning_at("\t张 = 量量 + 1", "量量") == Lines{
                                                     "a:1:6: warning[tag]: m",
                                                     "    1 |     张 = 量量 + 1",
                                                     "      |          ^~~~",
                                                 });
  CHECK(warning_at("'\x1b' + x", "x")[2] == "      |          ^");
  CHECK(warning_at("f(a,\n  b)", "f(a,\n  b)")[2] == "      | ^~~~");
}

TEST_CASE("a long line is cut around the caret", "[shell]") {
  const Lines lines = warning_at(std::string(500, 'a') + "HERE" + std::string(500, 'z'), "HERE");
  CHECK(lines[1] == "    1 | …aaaaaaaaaaHEREzzzzzzzzzzzzzzzz…");
  CHECK(lines[2] == "      |            ^~~~");
}

TEST_CASE("a message's further lines are indented and wrapped", "[shell]") {
  const Lines lines = warning_at("x", "x", "what\nthe way out, which is longer than one line");
  CHECK(Lines(lines.begin() + 3, lines.end()) ==
        Lines{"  the way out, which is longer than one", "  line"});
}

TEST_CASE("a long first line is wrapped between words", "[shell]") {
  const Lines lines = warning_at("x", "x", "what happened takes many words");
  CHECK(Lines(lines.begin(), lines.begin() + 2) ==
        Lines{"a:1:1: warning[tag]: what happened", "  takes many words"});
}

TEST_CASE("repeated calls are listed once", "[shell]") {
  const Source& source = add_source("a", "fail\nping()\npong()\nstart()\n");
  std::vector<SourceRange> trace = {range_of(source, "fail")};
  for (int i = 0; i < 400; ++i) {
    trace.insert(trace.end(), {range_of(source, "ping()"), range_of(source, "pong()")});
  }
  trace.push_back(range_of(source, "start()"));
  CHECK(lines_of(render_error("RecursionError", "", trace, kNarrow)) ==
        Lines{
            "a:1:1: error: RecursionError",
            "    1 | fail",
            "      | ^~~~",
            "  called 400 times from a:2:1: ping()",
            "  called 400 times from a:3:1: pong()",
            "  called from a:4:1: start()",
        });
}

}  // namespace tsh::interp
