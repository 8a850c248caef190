#include "interp/shell/completion.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "interp/explore/text.h"
#include "interp/values/protocol.h"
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

// Where the brackets that are still open stand. Nothing if `code` ends in a string or a comment.
std::optional<std::vector<size_t>> open_brackets(std::string_view code) {
  std::vector<size_t> open;
  char closer = '\0';  // Of the string or comment that we are in.
  for (size_t i = 0; i < code.size(); ++i) {
    const char byte = code[i];
    if (closer != '\0') {
      if (byte == '\\' && closer != '\n') ++i;
      if (byte == closer) closer = '\0';
    } else if (byte == '"' || byte == '\'' || byte == '#') {
      closer = byte == '#' ? '\n' : byte;
    } else if (byte == '(' || byte == '[' || byte == '{') {
      open.push_back(i);
    } else if ((byte == ')' || byte == ']' || byte == '}') && !open.empty()) {
      open.pop_back();
    }
  }
  return closer == '\0' ? std::optional(open) : std::nullopt;
}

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
    return names;
  }

  // Of the expression that `code` ends in.
  Names attributes(std::string_view code) const {
    if (ends_in_call_or_subscript(code)) return tensor_type().method_names();
    const Value owner = resolve(code);
    return owner.present() ? attribute_names(owner) : Names();
  }

  Names keywords(std::string_view code) const {
    const Value callee = resolve(code);
    const auto* callable = callee.try_as<Callable>();
    return callable != nullptr ? callable->keywords() : Names();
  }

 private:
  // The value of the dotted name that `code` ends in, or absent.
  Value resolve(std::string_view code) const {
    Names path = {take_last_name(code)};
    while (code.ends_with('.')) {
      code.remove_suffix(1);
      path.push_back(take_last_name(code));
    }
    if (path.size() == 2 && path.back().empty() && ends_in_call_or_subscript(code)) {
      const Callable* method = tensor_type().find_method(Symbol(path.front()));
      return method != nullptr ? Value(*method) : Value();
    }

    const Symbol root(path.back());
    Value value = interpreter_.find_global(root);
    if (!value.present()) value = environment_.find_builtin(root);
    try {
      for (path.pop_back(); !path.empty() && value.present(); path.pop_back()) {
        value = find_attribute(value, Symbol(path.back()));
      }
    } catch (const std::exception&) {
      return {};  // A property that refuses, as `mT` of a vector does, has nothing to offer.
    }
    return value;
  }

  const Interpreter& interpreter_;
  Environment& environment_;
};

}  // namespace

bool is_name_byte(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return value >= 0x80 || value == '_' || std::isalnum(value) != 0;
}

std::vector<std::string> complete_code(std::string_view code, const Interpreter& interpreter,
                                       Environment& environment) {
  const auto open = open_brackets(code);
  if (!open) return {};
  const std::string_view prefix = take_last_name(code);

  std::vector<std::string> matches;
  const auto offer = [&](const Names& names, std::string_view suffix = "") {
    for (const std::string_view name : names) {
      const bool hidden = prefix.empty() && name.starts_with('_');
      if (name.starts_with(prefix) && !hidden) matches.push_back(std::string(name).append(suffix));
    }
  };

  const Scope scope(interpreter, environment);
  if (code.ends_with('.')) {
    offer(scope.attributes(code.substr(0, code.size() - 1)));
  } else {
    const bool in_call = !open->empty() && code[open->back()] == '(';
    if (in_call && (trim(code).ends_with('(') || trim(code).ends_with(','))) {
      offer(scope.keywords(code.substr(0, open->back())), "=");
    }
    // Hundreds of names would bury the few keywords.
    if (!prefix.empty() || matches.empty()) offer(scope.names());
    // torch.dtype must not keep `dt` from becoming `dtype=`.
    const std::vector<std::string> offered = matches;
    std::erase_if(matches, [&](const std::string& name) {
      return std::ranges::count(offered, name + '=') > 0 &&
             !interpreter.find_global(Symbol(name)).present();
    });
  }
  std::ranges::sort(matches);
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
}

}  // namespace tsh::interp
