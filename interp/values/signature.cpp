#include "interp/values/signature.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "interp/values/number.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

Value parse_default(std::string_view text) {
  if (text.empty()) return {};
  if (text == "None") return Value::none();
  if (text == "True" || text == "False") return Value::boolean(text == "True");
  if (text.front() == '\'') return make_str(std::string(text.substr(1, text.size() - 2)));
  if (text.find_first_of(".e") != std::string_view::npos) return Value::real(parse_float(text));
  return Value::integer(parse_int(text, 10));
}

}  // namespace

Signature::Signature(std::string_view text) {
  std::optional<size_t> star;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(", "));
    text.remove_prefix(std::min(text.size(), part.size() + 2));
    if (part == "/") {
      first_keyword = parameters.size();
    } else if (part.starts_with("**")) {
      takes_more_keywords = true;
    } else if (part.starts_with('*')) {
      star = parameters.size();
      takes_more_positional = part.size() > 1;
    } else if (const size_t equals = part.find('='); equals != std::string_view::npos) {
      parameters.push_back(
          {Symbol(part.substr(0, equals)), false, parse_default(part.substr(equals + 1))});
    } else {
      parameters.push_back({Symbol(part), true, {}});
    }
  }
  if (parameters.size() > Bound::kMaxParameters) throw std::logic_error("too many parameters");
  positional_count = star.value_or(parameters.size());
}

}  // namespace tsh::interp
