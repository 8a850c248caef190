#include <algorithm>
#include <cmath>

#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// Takes off the front of `text` all that comes before the first of `stops`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

// In a field, digits are an int and anything else is a str.
Value field_key(std::string_view text) {
  if (text.find_first_not_of("0123456789") == std::string_view::npos)
    return Value::integer(parse_int(text, 10));
  return make_str(std::string(text));
}

class BraceFormatter {
 public:
  BraceFormatter(std::span<const Value> positional, const Value& named)
      : positional_(positional), named_(named) {}

  // A spec may hold fields of its own, but theirs may not.
  std::string expand(std::string_view pattern, int depth = 0) {
    std::string text(take_until(pattern, "{}"));
    while (!pattern.empty()) {
      const char brace = pattern.front();
      pattern.remove_prefix(1);
      if (take(pattern, brace)) {
        text += brace;
      } else if (brace == '}') {
        throw ValueError("the format string has a single '}}'\nhelp: write '}}}}' for a brace");
      } else if (depth == 2) {
        throw ValueError("the format string nests its fields more than two deep");
      } else {
        text += expand_field(take_field(pattern), depth);
        check_text_size(text.size());
      }
      text += take_until(pattern, "{}");
    }
    return text;
  }

 private:
  static std::string_view take_field(std::string_view& pattern) {
    int open = 1;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '{') ++open;
      if (pattern[i] == '}' && --open == 0) {
        const std::string_view field = pattern.substr(0, i);
        pattern.remove_prefix(i + 1);
        return field;
      }
    }
    throw ValueError(
        "the format string has a '{{' that is never closed\nhelp: write '{{{{' for a brace");
  }

  // name(.attribute|[key])*[!conversion][:spec]
  std::string expand_field(std::string_view field, int depth) {
    std::string_view rest = field;
    Value value = find_argument(take_until(rest, ".[!:"));
    while (!rest.empty() && !take(rest, ':')) {
      if (take(rest, '.')) {
        value = get_attribute(value, Symbol(take_until(rest, ".[!:")));
      } else if (rest.starts_with('[') && rest.find(']') != std::string_view::npos) {
        take(rest, '[');
        value = get_item(value, field_key(take_until(rest, "]")));
        take(rest, ']');
      } else if (const auto conversion = take_until(rest, ":");
                 conversion == "!s" || conversion == "!r" || conversion == "!a") {
        value = make_str(apply_conversion(value, conversion[1]));
      } else {
        throw ValueError("cannot read {} in the format field {}", quote(conversion), quote(field));
      }
    }
    return format_value(value, expand(rest, depth + 1));
  }

  Value find_argument(std::string_view name) {
    const Value key = name.empty() ? Value::integer(automatic_count_++) : field_key(name);
    if (key.is(Kind::kStr)) return get_item(named_, key);
    manual_numbering_ |= !name.empty();
    if (manual_numbering_ && automatic_count_ > 0) {
      throw ValueError(
          "the format string mixes {{}} with numbered fields\nhelp: number all or none");
    }
    if (key.as_int() >= std::ssize(positional_)) {
      throw IndexError("the format string needs argument {}, counting from 0, but got {} in all",
                       key.as_int(), positional_.size());
    }
    return positional_[key.as_int()];
  }

  std::span<const Value> positional_;
  const Value& named_;
  int64_t automatic_count_ = 0;
  bool manual_numbering_ = false;
};

class PercentFormatter {
 public:
  PercentFormatter(std::string_view pattern, const Value& operand)
      : rest_(pattern),
        operand_(operand),
        values_(operand.is(Kind::kTuple) ? operand.as<Tuple>().items() : std::span(&operand, 1)) {}

  std::string expand() {
    std::string text(take_until(rest_, "%"));
    while (take(rest_, '%')) {
      text += take(rest_, '%') ? "%" : expand_directive();
      text += take_until(rest_, "%");
      check_text_size(text.size());
    }
    // A subscriptable operand could be for %(name)s, so it may go unused (PyUnicode_Format).
    if (used_ < values_.size() && !operand_.is(Kind::kDict) && !operand_.is(Kind::kList)) {
      throw TypeError("the format string uses {} of the {} values given", used_, values_.size());
    }
    return text;
  }

 private:
  // [(name)][flags][width][.precision][length]type
  std::string expand_directive() {
    Value value;
    if (take(rest_, '(')) {
      const std::string name(take_until(rest_, ")"));
      if (!take(rest_, ')')) throw ValueError("the format string has a '%(' that is never closed");
      value = get_item(operand_, make_str(name));
    }
    FormatSpec spec = take_options();
    if (rest_.empty())
      throw ValueError("the format string ends inside a %\nhelp: write '%%' for a percent sign");
    if (!value.present()) value = next_value();
    const std::string_view type = first_code_points(rest_, 1);
    rest_.remove_prefix(type.size());

    const auto is_one_of = [&](std::string_view types) {
      return types.find(type) != std::string_view::npos;
    };
    if (is_one_of("sra")) {
      return format_text(apply_conversion(value, type[0]), text_spec(spec, spec.precision));
    }
    if (type == "c") return format_text(to_character(value), text_spec(spec, std::nullopt));
    if (is_one_of("eEfFgG")) {
      spec.type = type[0];
      return format_number(to_number(value), spec);
    }
    if (!is_one_of("diuoxX")) {
      throw ValueError("{} is not a type of % formatting\nhelp: use one of: s r d x o f e g c",
                       quote(type));
    }
    const int64_t min_digits = std::exchange(spec.precision, std::nullopt).value_or(0);
    if (is_one_of("diu")) return format_whole_part(to_number(value), spec, min_digits);
    spec.type = type[0];
    return format_int(to_index(value), spec, min_digits);
  }

  static std::string format_whole_part(const Value& number, FormatSpec spec, int64_t min_digits) {
    const double abs_value = std::fabs(as_double(number));
    if (number.is_integral() || abs_value < 0x1p63 || !std::isfinite(abs_value)) {
      return format_int(truncate_to_int(number), spec, min_digits);
    }
    // No int holds this float, but its digits can still be shown.
    spec.type = 'f';
    spec.precision = 0;
    spec.alternate = false;
    return format_number(number, spec);
  }

  FormatSpec take_options() {
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("-+ #0"));
    rest_.remove_prefix(flags.size());
    const auto has = [&](char flag) { return flags.find(flag) != std::string_view::npos; };
    const int64_t width = take_amount();

    FormatSpec spec;
    if (has('-') || width < 0) spec.align = '<';
    if (has('+') || has(' ')) spec.sign = has('+') ? '+' : ' ';
    spec.alternate = has('#');
    spec.zero_pad = has('0') && spec.align == 0;
    spec.width = std::abs(width);
    if (take(rest_, '.')) spec.precision = std::max<int64_t>(take_amount(), 0);
    if (rest_.find_first_of("hlL") == 0) rest_.remove_prefix(1);
    return spec;
  }

  int64_t take_amount() {
    if (!take(rest_, '*')) return take_count(rest_).value_or(0);
    const int64_t amount = to_index(next_value());
    check_text_size(magnitude(amount));
    return amount;
  }

  static FormatSpec text_spec(const FormatSpec& spec, std::optional<int64_t> precision) {
    return {
        .align = spec.align != 0 ? spec.align : '>', .width = spec.width, .precision = precision};
  }

  static std::string to_character(const Value& value) {
    if (value.is(Kind::kStr) && value.as<Str>().length() == 1) return value.as<Str>().text();
    return format_int(to_index(value), {.type = 'c'});
  }

  const Value& next_value() {
    if (used_ == values_.size()) {
      throw TypeError(
          "the format string needs more values than the {} given\nhelp: pass them as a tuple: "
          "pattern % (a, b)",
          values_.size());
    }
    return values_[used_++];
  }

  std::string_view rest_;
  const Value& operand_;
  std::span<const Value> values_;
  size_t used_ = 0;
};

}  // namespace

std::string apply_conversion(const Value& value, char conversion) {
  if (conversion == 's') return str(value);
  return conversion == 'r' ? repr(value) : escape_non_ascii(repr(value));
}

std::string format_braces(std::string_view pattern, std::span<const Value> positional,
                          const Value& named) {
  return BraceFormatter(positional, named).expand(pattern);
}

std::string format_percent(std::string_view pattern, const Value& operand) {
  return PercentFormatter(pattern, operand).expand();
}

}  // namespace tsh::interp
