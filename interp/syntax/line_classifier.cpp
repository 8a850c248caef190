#include "interp/syntax/line_classifier.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "interp/syntax/grammar.h"
#include "interp/syntax/lines.h"

namespace tsh::interp {
namespace {

using TokenList = std::vector<Token>;
using Verdict = LineClassifier::Verdict;
constexpr size_t kNotFound = std::string_view::npos;

// The lower-case names that a repr writes like a call.
constexpr auto kReprCallees = std::to_array<std::string_view>(
    {"array",        "bytearray", "defaultdict",   "deque",       "device",
     "dict_items",   "dict_keys", "dict_values",   "dtype",       "finfo",
     "frozenset",    "iinfo",     "nested_tensor", "odict_items", "odict_keys",
     "odict_values", "range",     "set",           "slice",       "tensor"});
// Names that reprs hold, even where the code has them as variables.
constexpr auto kReprWords = std::to_array<std::string_view>({"inf", "nan", "np", "torch"});
constexpr auto kOperators = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "//", "**", "%", "@", "==", "!=", "<", ">", "is", "in"});

bool is_repr_class(std::string_view name) {
  return !name.empty() && (std::isupper(static_cast<unsigned char>(name.front())) != 0 ||
                           std::ranges::count(kReprCallees, name) > 0);
}

// In the next three, tokens[i] is a name. The list ends in kEnd, so tokens[i + 1] exists.

bool is_attribute(const TokenList& tokens, size_t i) { return i >= 2 && tokens[i - 1].is("."); }

// A printed label, as in `stride (3, 1)`, has a space before its bracket.
bool is_called(const TokenList& tokens, size_t i) {
  return tokens[i + 1].is("(") && tokens[i + 1].range.begin == tokens[i].range.end;
}

bool is_repr_callee(const TokenList& tokens, size_t i) {
  const std::string_view name = tokens[i].text;
  if (!is_attribute(tokens, i)) return is_repr_class(name);
  const std::string_view owner = tokens[i - 2].text;
  const bool is_number = name.starts_with("float") || name.starts_with("int");
  return owner == "return_types" || name == "Size" || (owner == "np" && is_number);
}

// How a line starts, up to where a printed value would follow: `loss =`, `x.sum(` or `done`.
std::string_view prefix_of(std::string_view text) {
  text = unindented(text.substr(0, text.find('\n')));
  const size_t mark = text.find_first_of("=(");
  if (mark == kNotFound) return text.substr(0, text.find(' '));
  return text.substr(0, text[mark] == '(' ? mark + 1 : text.find_first_not_of('=', mark));
}

// For text that does not parse: whether it is code with a fault, or with syntax that is left out.
bool resembles_code(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  if (begins_block(line)) return line.ends_with(':') || line.size() < text.size();
  if (line.starts_with('@')) return true;
  const std::string_view word = first_word(line);
  if (word.empty() || std::isdigit(static_cast<unsigned char>(word.front())) != 0) return false;
  std::string_view rest = line.substr(word.size());
  if (rest.starts_with('(')) return !is_repr_class(word);
  if (rest.starts_with(".return_types") || rest.starts_with(".Size")) return false;
  while (rest.starts_with('.')) rest.remove_prefix(1 + first_word(rest.substr(1)).size());
  if (rest.starts_with('(')) return true;
  return rest.starts_with('[') || skip_any(rest, " +-*/%@&|^").starts_with('=');
}

// For text that does not parse: whether words or numbers follow an expression, as they do in
// `x.t() is a view of x`.
bool is_sentence(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i + 2 < text.size(); ++i) {
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == '=' && depth == 0) return false;
    if ((text[i] == ')' || text[i] == ']') && --depth == 0 && text[i + 1] == ' ') {
      const std::string_view rest = unindented(text.substr(i + 1));
      return !begins_block(text) && (!first_word(rest).empty() || rest.starts_with('.'));
    }
  }
  return false;
}

}  // namespace

void LineClassifier::read_code(std::string_view line) {
  if (entry_.has_output) entry_ = {};
  unscanned_.append(line) += '\n';
}

void LineClassifier::start_cell() {
  scan_code();
  entry_ = {};
}

Verdict LineClassifier::classify(std::string_view text, bool in_cell) {
  scan_code();
  const Verdict verdict = was_printed(text) ? Verdict::kOutput : classify_by_form(text, in_cell);
  if (verdict != Verdict::kCode) entry_.has_output = true;
  return verdict;
}

void LineClassifier::scan_code() {
  const std::string code = std::exchange(unscanned_, {});
  if (code.empty()) return;
  try {
    const Tokens all = tokenize(code, 0);
    const TokenList& tokens = all.list;
    size_t format_start = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      if (token.kind == TokenKind::kString) scan_literal(token.text);
      if (token.kind == TokenKind::kFormatStart) format_start = token.range.end;
      if (token.kind == TokenKind::kFormatEnd) {
        scan_literal(std::string_view(code).substr(format_start, token.range.begin - format_start));
      }
      if (token.is("for") || token.is("while")) entry_.repeats = true;
      if (token.kind != TokenKind::kName) continue;

      std::string name(token.text);
      if (name == "print" || name == "write") entry_.prints = true;
      if (i > 0 && (tokens[i - 1].is("def") || tokens[i - 1].is("class"))) {
        functions_.insert(std::move(name));
      } else if (functions_.contains(name)) {
        entry_.prints = entry_.repeats = true;
      }
    }
    scan_targets(tokens);
    const auto program = Parser(code, 0).parse_program();
    entry_.echoes =
        !program->body.empty() && program->body.back()->kind == ast::StmtKind::kExpression;
  } catch (const ParseError&) {
    entry_.prints = true;  // The syntax error stops the script, so just avoid causing a second one.
  }
}

// Records the names just before `=` or `in` as variables.
void LineClassifier::scan_targets(const TokenList& tokens) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == TokenKind::kName) {
      if (!is_attribute(tokens, i) && std::ranges::count(kReprWords, token.text) == 0)
        names.push_back(token.text);
    } else if (!token.is(",")) {
      if (token.is("=") || token.is("in")) {
        for (const std::string_view name : names) variables_.emplace(name);
      }
      names.clear();
    }
  }
}

void LineClassifier::scan_literal(std::string_view literal) {
  for (std::string_view line : lines_of(literal)) {
    std::string_view prefix = prefix_of(line);
    // f"{x=}" prints `x=` and the value.
    if (prefix.starts_with('{') && prefix.find('}') == kNotFound) prefix.remove_prefix(1);
    if (!prefix.empty()) literal_prefixes_.emplace(prefix);
    if (prefix == "=" || (prefix.ends_with('=') && prefix.find_first_of("}%") != kNotFound))
      may_print_any_assignment_ = true;
  }
}

bool LineClassifier::was_printed(std::string_view text) {
  const std::string prefix(prefix_of(text));
  return entry_.prints && literal_prefixes_.contains(prefix) &&
         (entry_.printed_prefixes.insert(prefix).second || entry_.repeats);
}

Verdict LineClassifier::classify_by_form(std::string_view text, bool in_cell) const {
  const bool expects_output = entry_.prints || entry_.echoes;
  const bool expects_code = in_cell && !expects_output && !entry_.has_output;
  std::unique_ptr<ast::Program> program;
  try {
    program = Parser(text, 0).parse_program();
  } catch (const ParseError&) {
    if (!resembles_code(text) || (expects_output && is_sentence(text))) return Verdict::kOutput;
    return expects_code ? Verdict::kCode : Verdict::kAmbiguous;
  }
  if (expects_code || !program->skipped.empty()) return Verdict::kCode;

  const Tokens tokens = tokenize(text, 0);
  for (const ast::Stmt* statement : program->body) {
    // A printed `loss: 0.5` is an annotation, which parses as `pass`.
    if (statement->kind == ast::StmtKind::kPass) return Verdict::kOutput;
    if (statement->kind == ast::StmtKind::kExpression) continue;
    const bool may_be_printed = statement->kind == ast::StmtKind::kAssign && entry_.prints &&
                                (may_print_any_assignment_ || tokens.list[1].is(":") ||
                                 entry_.printed_prefixes.contains(std::string(prefix_of(text))));
    return may_be_printed ? Verdict::kAmbiguous : Verdict::kCode;
  }
  // One word where output is due, such as `cpu`, is that output even if a variable has its name.
  if (expects_output && !entry_.has_output && !in_cell && first_word(text) == text)
    return Verdict::kOutput;
  return computes(tokens.list, in_cell) ? Verdict::kCode : Verdict::kOutput;
}

// Whether an expression has a call, a variable or an operator that no repr would contain.
bool LineClassifier::computes(const TokenList& tokens, bool in_cell) const {
  bool has_call = false;
  bool has_operator = false;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == TokenKind::kKeywordOrOp && i > 0 &&
        std::ranges::count(kOperators, token.text) > 0) {
      // The minus of a negative number touches the number.
      has_operator = has_operator || tokens[i + 1].range.begin > token.range.end;
    }
    if (token.kind != TokenKind::kName) continue;
    const std::string name(token.text);
    if (is_called(tokens, i)) {
      if (!is_repr_callee(tokens, i) || functions_.contains(name)) return true;
      has_call = true;
    } else if (!is_attribute(tokens, i) && !tokens[i + 1].is("=") && !tokens[i + 1].is("(") &&
               variables_.contains(name)) {
      return true;
    }
  }
  return has_operator && (has_call || in_cell);
}

}  // namespace tsh::interp
