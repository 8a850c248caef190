#include "interp/shell/completion.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "interp/explore/text.h"
#include "interp/syntax/lexer.h"
#include "interp/values/dict.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/tensor_protocol.h"

namespace tsh::interp {
namespace {

using Names = std::vector<std::string_view>;

// Removes the name that `code` ends in, which may be empty.
std::string_view take_last_name(std::string_view& code) {
  const size_t length = std::find_if_not(code.rbegin(), code.rend(), is_name_byte) - code.rbegin();
  const std::string_view name = code.substr(code.size() - length);
  code.remove_suffix(length);
  return name;
}

// The brackets, and the string or comment, that are still open at the end of some code.
struct OpenBrackets {
  explicit OpenBrackets(std::string_view code) {
    for (size_t i = 0; i < code.size(); ++i) {
      const char byte = code[i];
      if (closer != '\0') {
        if (byte == '\\' && closer != '\n') ++i;
        if (byte == closer) closer = '\0';
      } else if (byte == '"' || byte == '\'' || byte == '#') {
        closer = byte == '#' ? '\n' : byte;
      } else if (byte == '(' || byte == '[' || byte == '{') {
        brackets.push_back(i);
      } else if ((byte == ')' || byte == ']' || byte == '}') && !brackets.empty()) {
        brackets.pop_back();
      }
    }
  }

  std::vector<size_t> brackets;
  char closer = '\0';  // Of the string or comment that the code ends in.
};

bool ends_in_call_or_subscript(std::string_view code) {
  return code.ends_with(')') || code.ends_with(']');
}

class Scope {
 public:
  Scope(const Interpreter& interpreter, Environment& environment)
      : interpreter_(interpreter), environment_(environment) {}

  Names names() const {
    Names names = environment_.builtin_names();
    for (const Variable& variable : interpreter_.globals()) names.push_back(variable.name.text());
    std::ranges::copy(reserved_words(), std::back_inserter(names));
    return names;
  }

  // The attribute names of the expression that `code` ends in.
  Names attributes(std::string_view code) const {
    const Value owner = resolve(code);
    if (owner.present()) return attribute_names(owner);
    return ends_in_call_or_subscript(code) ? tensor_type().method_names() : Names();
  }

  Names keywords(std::string_view code) const {
    const Value callee = resolve(code);
    const auto* callable = callee.try_as<Callable>();
    return callable != nullptr ? callable->keywords() : Names();
  }

  // The str keys of the dict that `code` ends in, except those that would need escapes.
  std::vector<std::string> keys(std::string_view code) const {
    const Value owner = resolve(code);
    std::vector<std::string> keys;
    if (!owner.is(Kind::kDict)) return keys;
    for (const Dict::Entry& entry : owner.as<Dict>().entries()) {
      if (!entry.key.is(Kind::kStr)) continue;
      const std::string& key = entry.key.as<Str>().text();
      if (escape_controls(key).find_first_of("\\'\"") == std::string::npos) keys.push_back(key);
    }
    return keys;
  }

  Value resolve(std::string_view code) const {
    try {
      const NestingGuard nesting;
      if (code.ends_with("']") || code.ends_with("\"]")) return resolve_item(code);
      if (code.ends_with(']')) return resolve_position(code);
      const Symbol name(take_last_name(code));
      if (!code.ends_with('.')) {
        const Value value = interpreter_.find_global(name);
        return value.present() ? value : environment_.find_builtin(name);
      }
      code.remove_suffix(1);
      if (const Value owner = resolve(code); owner.present()) return find_attribute(owner, name);
      const Callable* method = tensor_type().find_method(name);
      return method != nullptr && ends_in_call_or_subscript(code) ? Value(*method) : Value();
    } catch (const std::exception&) {
      return {};  // A property that refuses, as `mT` of a vector does, has nothing to offer.
    }
  }

 private:
  // An item of a list or a tuple, or a layer of a Sequential or a ModuleList.
  Value resolve_position(std::string_view code) const {
    const size_t start = code.rfind('[');
    int64_t position = 0;
    if (start == std::string_view::npos ||
        std::from_chars(&code[start + 1], &code.back(), position).ptr != &code.back())
      return {};
    const Value owner = resolve(code.substr(0, start));
    if (!owner.is_object()) return {};
    if (sequence_items(owner))
      return type_of(owner).native().get_item(owner, Value::integer(position));
    const Value layers = find_attribute(owner, Symbol("_modules"));
    if (!layers.is(Kind::kDict)) return {};
    const auto named_layers = layers.as<Dict>().items();
    return named_layers.at(position < 0 ? position + std::ssize(named_layers) : position).second;
  }

  Value resolve_item(std::string_view code) const {
    const std::string opener = {'[', code[code.size() - 2]};
    code.remove_suffix(2);
    const size_t start = code.rfind(opener);
    const Value owner = start != std::string_view::npos ? resolve(code.substr(0, start)) : Value();
    if (!owner.is(Kind::kDict)) return {};
    return owner.as<Dict>().find(make_str(std::string(code.substr(start + opener.size()))));
  }

  const Interpreter& interpreter_;
  Environment& environment_;
};

Completions complete_string(std::string_view code, char quote, const Scope& scope) {
  const std::string_view before = code.substr(0, code.rfind(quote));
  if (!before.ends_with('[')) return {.wants_file_name = true, .word_follows = quote};
  std::vector<std::string> keys = scope.keys(before.substr(0, before.size() - 1));
  const std::string_view typed = code.substr(before.size() + 1);
  std::erase_if(keys, [&](const std::string& key) { return !key.starts_with(typed); });
  return {.words = std::move(keys), .word_follows = quote};
}

}  // namespace

bool is_name_byte(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return value >= 0x80 || value == '_' || std::isalnum(value) != 0;
}

Value resolve_code(std::string_view code, const Interpreter& interpreter,
                   Environment& environment) {
  return Scope(interpreter, environment).resolve(code);
}

Completions complete_code(std::string_view code, const Interpreter& interpreter,
                          Environment& environment) {
  const auto [open, closer] = OpenBrackets(code);
  if (closer == '\n') return {};
  const Scope scope(interpreter, environment);
  if (closer != '\0') return complete_string(code, closer, scope);
  const std::string_view prefix = take_last_name(code);

  std::vector<std::string> matches;
  const auto offer = [&](const Names& names, std::string_view suffix = "") {
    for (const std::string_view name : names) {
      const bool hidden = prefix.empty() && name.starts_with('_');
      if (name.starts_with(prefix) && !hidden) matches.push_back(std::string(name).append(suffix));
    }
  };

  if (code.ends_with('.')) {
    offer(scope.attributes(code.substr(0, code.size() - 1)));
  } else {
    const bool in_call = !open.empty() && code[open.back()] == '(';
    if (in_call && (trim(code).ends_with('(') || trim(code).ends_with(','))) {
      offer(scope.keywords(code.substr(0, open.back())), "=");
    }
    // Hundreds of names would bury the few keywords.
    if (!prefix.empty() || matches.empty()) offer(scope.names());
    // Drop a builtin that is named like an offered keyword, so that `dt` completes to `dtype=`.
    const std::vector<std::string> offered = matches;
    std::erase_if(matches, [&](const std::string& name) {
      const std::string plain = name.substr(0, name.find_last_not_of('_') + 1);
      return std::ranges::count(offered, plain + '=') > 0 &&
             !interpreter.find_global(Symbol(name)).present();
    });
  }
  std::ranges::sort(matches);
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return {std::move(matches)};
}

}  // namespace tsh::interp
