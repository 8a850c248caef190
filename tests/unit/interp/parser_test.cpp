#include "interp/syntax/parser.h"

#include <string>
#include <string_view>

#include "interp/syntax/ast.h"
#include "interp/syntax/parse_error.h"
#include "tests/unit/catch.h"
#include "tests/unit/interp/repeat.h"

namespace tsh::interp {
namespace {

std::unique_ptr<ast::Program> parse_text(std::string_view text) {
  return parse(add_source("test", text));
}

std::string spelt(SourceRange range) { return std::string(text_of(range)); }

// "COLUMN [marked text] first line of the message", or "" if it parses.
std::string complaint(std::string_view text) {
  try {
    parse_text(text);
    return "";
  } catch (const ParseError& error) {
    const std::string message = error.what();
    return std::to_string(locate(error.range).column) + " [" + spelt(error.range) + "] " +
           message.substr(0, message.find('\n'));
  }
}

const ast::Expr& first_expression(const ast::Program& program) {
  return *program.body.front()->as<ast::Expression>().value;
}

TEST_CASE("each step of a chain spans from the start of the chain") {
  const auto program = parse_text("(a + b).t()[0].shape * 2 - c");
  const auto& sum = first_expression(*program).as<ast::Arithmetic>();
  CHECK(spelt(sum.steps.at(0).range) == "(a + b).t()[0].shape * 2");
  CHECK(spelt(sum.steps.at(1).operand->range) == "c");
  const auto& suffixes = sum.first->as<ast::Postfix>().suffixes;
  CHECK(spelt(suffixes.at(0).range) == "(a + b).t()");
  CHECK(spelt(suffixes.at(1).range) == "(a + b).t()[0]");
  CHECK(spelt(suffixes.at(2).name_range) == "shape");
}

TEST_CASE("a statement's range leaves out comments and line ends") {
  const auto program = parse_text("a = 1; b[0] += 2  # note\nif a:\n  pass\n\n# end\nf'{a + 1}'");
  REQUIRE(program->body.size() == 4);
  CHECK(spelt(program->body[1]->range) == "b[0] += 2");
  CHECK(spelt(program->body[2]->range) == "if a:\n  pass");
  const auto& string = program->body[3]->as<ast::Expression>().value->as<ast::FormattedString>();
  CHECK(spelt(string.fields.at(0).value->range) == "a + 1");
}

TEST_CASE("a location counts lines from the source's first and columns in code points") {
  const Source& source = add_source("entry", "\xEF\xBB\xBFx\r\n\xC3\xA9 = y\rz", 7);
  add_source("later", "");
  REQUIRE(source.text == "x\n\xC3\xA9 = y\nz");
  const Location location = locate({source.offset + 7, source.offset + 8});
  CHECK(location.source == &source);
  CHECK(location.line == 8);
  CHECK(location.column == 5);
  CHECK(location.byte_in_line == 5);
  CHECK(std::string(location.line_text) == "\xC3\xA9 = y");
  CHECK(locate({}).source == nullptr);
}

TEST_CASE("scripts parse as people save them") {
  CHECK(complaint("#!/usr/bin/env tensorsh\nif a:\n\tif b:\n\t\tpass\n\tpass").empty());
  CHECK(complaint("# margin\n    if a:\n        pass\n\n    b = 1\n").empty());
  const auto indented = parse_text("  '''a\n    b\n  '''");
  CHECK(std::get<std::string>(first_expression(*indented).as<ast::Literal>().value) == "a\n  b\n");
}

TEST_CASE("a syntax error marks its cause") {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"f(1, [2)", "8 [)] expected ']' to close '[', found ')'"},
      {"x = f(1,\ny = 2", "6 [(] this '(' is never closed"},
      {"f(1 2)", "5 [2] expected ',' or ')', found '2'"},
      {"x = 'abc", "5 ['] this string is not closed on its line"},
      {"f'{x'", "3 [{] this '{' is never closed"},
      {"f'{x:>3'", "3 [{] this '{' is never closed"},
      {"f'x}'", "4 [}] this '}' closes no field of the f-string"},
      {"f'{x!z}'", "6 [z] expected 'r', 's' or 'a' after '!', found 'z'"},
      {"'C:\\Users'", "4 [\\U] \\U must be followed by 8 hexadecimal digits"},
      {"'\\ud800'", "2 [\\ud800] \\ud800 is not a Unicode character"},
      {"012", "1 [012] an integer may not start with 0"},
      {"2x", "1 [2x] '2x' is neither a number nor a name"},
      {"0b12", "1 [0b12] '0b12' is neither a number nor a name"},
      {"a + 1 = 2", "1 [a + 1] cannot assign to this expression"},
      {"*a, *b = c", "5 [*b] only one target can have '*', and none after 'del'"},
      {"f(a=1, a=2)", "8 [a] the keyword 'a' is given twice"},
      {"f(a=1, 2)", "8 [2] a positional argument cannot follow a keyword argument"},
      {"def f(a=1, b): 0", "12 [b] parameter 'b' has no default but follows one that has"},
      {"while a:\n def f(): break", "11 [break] 'break' can stand only in a loop"},
      {"return", "1 [return] 'return' can stand only in a function"},
      {"a\n  b", "3 [b] this line is indented, but no block begins before it"},
      {"if a:\n    b\n  c", "3 [] this line's indentation matches no block above it"},
      {"if a:\n  b\n\tc",
       "1 [\t] this line's indentation mixes tabs and spaces unlike the line before"},
      {"a\xC2\xA0= 1", "2 [\xC2\xA0] a no-break space (U+00A0) cannot stand in code"},
      {"a\x1B", "2 [\x1B] an invisible character (U+001B) cannot stand in code"},
      {"# caf\xE9", "6 [\xE9] byte 0xE9 is not valid UTF-8"},
      {"\xFF\xFEx\0"sv, "1 [] this text is UTF-16"},
      {"class A: return", "10 [return] 'return' can stand only in a function"},
      {"class A: yield", "10 [yield] 'yield' can stand only in a function"},
      {"def f(): g((yield))", "13 [yield] tensorsh leaves out 'yield' inside an expression"},
      {"async def f(): pass", "1 [async] tensorsh leaves out 'async' and 'await'"},
      {"@wrap\nx = 1", "1 [x] expected 'def' or 'class' after the decorator"},
      {"match (a):\n case 1: pass", "1 [match] tensorsh leaves out 'match'"},
  };
  for (const auto& [text, expected] : cases) CHECK(complaint(text) == std::string(expected));
}

TEST_CASE("unfinished input is told from finished and from wrong input") {
  for (const char* text :
       {"f(1,", "x = [\n", "'''a\n", "f'{a", "1 + \\", "if a:", "if a: b", "for a in b:\n  c",
        "if a:\n  b\nelse:", "try:\n  a", "if a:\n  # note", "class A:", "@wrap",
        "if a:\n  try:\n    b", "def f():\n  (1,\n", ">>> if a:\n...   b"}) {
    INFO(text);
    CHECK(needs_more_input(text));
  }
  for (const char* text : {"", "# note", "x = 1", "...", "f(1,\n2)", "1 + \\\n2", "if a:\n  b\n",
                           "if a:\n  b\n  ", "if a:\n  b\nc", "if a:\n", "1 +", "'a", "f(1]",
                           "if a", "@wrap\nx", ">>> x\n1", ">>> if a:\n...   b\n..."}) {
    INFO(text);
    CHECK_FALSE(needs_more_input(text));
  }
}

TEST_CASE("a transcript keeps its code and its line numbers") {
  CHECK(normalize_source("# from a bug report\n"
                         "  >>> for row in x:\n"
                         "  ...     print(row)\n"
                         "  ...\n"
                         "  tensor([[0.],\n"
                         "          ...,\n"
                         "  ... more output\n"
                         "  >>> y\n") == "\nfor row in x:\n    print(row)\n\n\n\n\ny\n");
  CHECK(normalize_source("In [9]: if a:\n   ...:     b\n   ...:\nOut[9]: 1\n\nIn [10]: c") ==
        "if a:\n    b\n\n\n\nc");
  CHECK(normalize_source(">>> f(')', # (\n      2)\ntensor(1)") == "f(')', # (\n      2)\n");
  CHECK(normalize_source("...\n'''\n>>> a\n'''") == "...\n'''\n>>> a\n'''");
}

TEST_CASE("nesting is accepted up to the limit and refused past it") {
  const std::pair<std::string_view, std::string_view> wrappers[] = {
      {"(", ")"},   {"[", "]"},      {"{0:", "}"},         {"f(", ")"}, {"a[", "]"},  {"~", ""},
      {"not ", ""}, {"lambda:", ""}, {"a if b else ", ""}, {"a**", ""}, {"f'{", "}'"}};
  for (const auto& wrapper : wrappers) {
    const auto nested = [&](int levels) {
      return complaint(repeat(wrapper.first, levels) + " x " + repeat(wrapper.second, levels));
    };
    INFO(wrapper.first);
    CHECK(nested(200).empty());
    CHECK(nested(201).ends_with("limit of 200 levels"));
    CHECK(nested(20'000).ends_with("limit of 200 levels"));
  }

  std::string blocks;
  for (int level = 0; level < 200; ++level) blocks += "if a:\n" + repeat(" ", level + 1);
  CHECK(complaint(blocks + "pass").empty());
  CHECK(complaint(blocks + "if a: pass").ends_with("limit of 200 levels"));
}

}  // namespace
}  // namespace tsh::interp
