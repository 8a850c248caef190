#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/number.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// Far more than the 1,074 decimals that a float can have.
constexpr int64_t kMaxFloatPrecision = 1'000'000;

bool is_one_of(char c, std::string_view choices) {
  return choices.find(c) != std::string_view::npos;
}

// Takes the first character off `text` if it is one of `choices`; else gives 0.
char take(std::string_view& text, std::string_view choices) {
  if (text.empty() || !is_one_of(text.front(), choices)) return 0;
  const char taken = text.front();
  text.remove_prefix(1);
  return taken;
}

[[noreturn]] void refuse_type(char type, std::string_view value, std::string_view known) {
  throw ValueError("the format type {} does not apply to {}\nhelp: use one of: {}",
                   quote({&type, 1}), value, known);
}

void to_upper(std::string& text) {
  for (char& c : text) c = static_cast<char>(std::toupper(c));
}

std::string_view fill_of(const FormatSpec& spec) {
  if (!spec.fill.empty()) return spec.fill;
  return spec.zero_pad ? "0" : " ";
}

std::string align(std::string_view text, const FormatSpec& spec, char side, int64_t width) {
  const int64_t room = std::max<int64_t>(width - count_code_points(text), 0);
  const int64_t left = side == '<' ? 0 : (side == '^' ? room / 2 : room);
  return pad(text, fill_of(spec), left, room - left);
}

// Separates `digits` into groups, after as many leading zeros as it takes to fill `width`.
std::string group_digits(std::string_view digits, char separator, size_t group, int64_t width) {
  std::string reversed;
  for (size_t i = 0; i < digits.size() || std::ssize(reversed) < width; ++i) {
    if (i > 0 && i % group == 0) reversed += separator;
    reversed += i < digits.size() ? digits[digits.size() - 1 - i] : '0';
  }
  return {reversed.rbegin(), reversed.rend()};
}

struct NumberParts {
  bool negative;
  std::string_view prefix;  // Such as "0x".
  std::string_view whole;   // The digits that may be grouped.
  std::string_view tail;    // The fraction, the exponent and so on.
};

std::string assemble(const NumberParts& parts, const FormatSpec& spec) {
  std::string head;
  if (parts.negative) {
    head = "-";
  } else if (is_one_of(spec.sign, "+ ")) {
    head = spec.sign;
  }
  head += parts.prefix;

  const char side = spec.align != 0 ? spec.align : (spec.zero_pad ? '=' : '>');
  std::string body(parts.whole);
  if (spec.grouping != 0 && !body.empty()) {
    const bool zeros = side == '=' && fill_of(spec) == "0";
    body = group_digits(parts.whole, spec.grouping, is_one_of(spec.type, "boxX") ? 4 : 3,
                        zeros ? spec.width - std::ssize(head) - std::ssize(parts.tail) : 0);
  }
  body += parts.tail;
  if (side == '=') return head + align(body, spec, '>', spec.width - std::ssize(head));
  return align(head + body, spec, side, spec.width);
}

// `digits` significant digits, in fixed notation while the exponent is from -4 to below `limit`.
std::string general_notation(double abs_value, int digits, int limit, bool keep_zeros) {
  std::string text = fmt::format("{:.{}e}", abs_value, digits - 1);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent < limit)
    text = fmt::format("{:.{}f}", abs_value, digits - 1 - exponent);
  if (!keep_zeros && text.find('.') != std::string::npos) {
    const size_t end = std::min(text.find('e'), text.size());
    size_t last = text.find_last_not_of('0', end - 1);
    if (text[last] == '.') --last;
    text.erase(last + 1, end - last - 1);
  }
  return text;
}

// For a finite `abs_value` that is not negative.
std::string float_digits(double abs_value, const FormatSpec& spec) {
  const int precision = static_cast<int>(spec.precision.value_or(6));
  const int significant = std::max(precision, 1);
  std::string text;
  if (is_one_of(spec.type, "fF%")) {
    text = fmt::format("{:.{}f}", abs_value, precision);
  } else if (is_one_of(spec.type, "eE")) {
    text = fmt::format("{:.{}e}", abs_value, precision);
  } else if (spec.type != 0) {
    text = general_notation(abs_value, significant, significant, spec.alternate);
  } else if (spec.precision) {
    text = general_notation(abs_value, significant, significant - 1, spec.alternate);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
  } else {
    text = float_repr(abs_value);
  }
  if (spec.alternate && text.find('.') == std::string::npos) {
    text.insert(std::min(text.find('e'), text.size()), 1, '.');
  }
  return text;
}

std::string format_float(double value, const FormatSpec& spec) {
  if (spec.type != 0 && !is_one_of(spec.type, "eEfFgGn%")) {
    refuse_type(spec.type, "the float " + float_repr(value), "f e g %");
  }
  if (spec.precision > kMaxFloatPrecision) {
    throw MissingFeature<kValueError>("a precision of {} is past the limit of {}", *spec.precision,
                                      kMaxFloatPrecision);
  }
  const double abs_value = std::fabs(spec.type == '%' ? value * 100 : value);
  std::string text =
      std::isfinite(abs_value) ? float_digits(abs_value, spec) : float_repr(abs_value);
  const bool shows_zero =
      std::isfinite(abs_value) && text.find_first_of("123456789") >= text.find('e');
  const bool negative =
      std::signbit(value) && !std::isnan(value) && !(spec.drop_sign_of_zero && shows_zero);
  if (is_one_of(spec.type, "EFG")) to_upper(text);
  if (spec.type == '%') text += '%';
  const std::string_view view = text;
  const size_t whole = std::min(view.find_first_not_of("0123456789"), view.size());
  return assemble({negative, "", view.substr(0, whole), view.substr(whole)}, spec);
}

}  // namespace

std::optional<int64_t> take_count(std::string_view& text) {
  uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure == std::errc::invalid_argument) return std::nullopt;
  if (failure != std::errc()) throw ValueError("too many digits in the format {}", quote(text));
  check_text_size(count);
  text.remove_prefix(end - text.data());
  return count;
}

FormatSpec parse_format_spec(std::string_view spec) {
  FormatSpec parsed;
  std::string_view rest = spec;
  const std::string_view first = first_code_points(rest, 1);
  if (rest.size() > first.size() && is_one_of(rest[first.size()], "<>^=")) {
    parsed.fill = first;
    rest.remove_prefix(first.size());
  }
  parsed.align = take(rest, "<>^=");
  parsed.sign = take(rest, "+- ");
  parsed.drop_sign_of_zero = take(rest, "z") != 0;
  parsed.alternate = take(rest, "#") != 0;
  parsed.zero_pad = parsed.fill.empty() && take(rest, "0") != 0;
  parsed.width = take_count(rest).value_or(0);
  parsed.grouping = take(rest, ",_");
  const bool has_point = take(rest, ".") != 0;
  if (has_point) parsed.precision = take_count(rest);
  if (!rest.empty()) parsed.type = rest.front();

  const bool may_group = parsed.type == 0 || is_one_of(parsed.type, "deEfFgG%") ||
                         (parsed.grouping == '_' && is_one_of(parsed.type, "boxX"));
  if (rest.size() > 1 || (has_point && !parsed.precision) || (parsed.grouping != 0 && !may_group)) {
    throw ValueError(
        "{} is not a format spec\nthe form is "
        "[[fill]align][sign][#][0][width][,][.precision][type], as in >8.3f",
        quote(spec));
  }
  return parsed;
}

std::string format_int(int64_t value, const FormatSpec& spec, int64_t min_digits) {
  if (spec.type != 0 && !is_one_of(spec.type, "bcdnoxX")) {
    refuse_type(spec.type, fmt::format("the int {}", value), "d b o x c f e g %");
  }
  if (spec.precision || spec.drop_sign_of_zero) {
    throw ValueError(
        "an integer format takes neither a precision nor 'z'\nhelp: format {} as a float, as in "
        ".2f",
        value);
  }
  if (spec.type == 'c') {
    if (spec.sign != 0 || spec.alternate)
      throw ValueError("the format type 'c' takes no sign or '#'");
    if (value < 0 || value > 0x10FFFF) throw OverflowError("{} is not a character", value);
    return assemble({false, "", "", character(value)}, spec);
  }
  const int base =
      is_one_of(spec.type, "xX") ? 16 : (spec.type == 'o' ? 8 : (spec.type == 'b' ? 2 : 10));
  std::array<char, 64> buffer{};
  std::string digits(buffer.data(),
                     std::to_chars(buffer.begin(), buffer.end(), magnitude(value), base).ptr);
  if (spec.type == 'X') to_upper(digits);
  const std::string prefix = spec.alternate && base != 10 ? std::string{'0', spec.type} : "";
  return assemble({value < 0, prefix, pad(digits, "0", min_digits - std::ssize(digits), 0), ""},
                  spec);
}

std::string format_number(const Value& number, const FormatSpec& spec) {
  if (number.is(Kind::kFloat) || is_one_of(spec.type, "eEfFgG%"))
    return format_float(as_double(number), spec);
  return format_int(number.as_int(), spec);
}

std::string format_text(std::string_view text, const FormatSpec& spec) {
  if (spec.type != 0 && spec.type != 's') refuse_type(spec.type, "a str", "s");
  if (spec.sign != 0 || spec.drop_sign_of_zero || spec.alternate || spec.grouping != 0 ||
      spec.align == '=') {
    throw ValueError(
        "the format of a str takes only a fill, one of < > ^, a width and a precision");
  }
  if (spec.precision) text = first_code_points(text, *spec.precision);
  return align(text, spec, spec.align != 0 ? spec.align : '<', spec.width);
}

std::string pad(std::string_view text, std::string_view fill, int64_t left, int64_t right) {
  check_text_size(fill.size(), std::max<int64_t>(left, 0) + std::max<int64_t>(right, 0));
  std::string padded;
  for (int64_t i = 0; i < left; ++i) padded += fill;
  padded += text;
  for (int64_t i = 0; i < right; ++i) padded += fill;
  return padded;
}

}  // namespace tsh::interp
