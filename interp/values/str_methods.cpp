// The methods of `str`.

#include <algorithm>
#include <array>

#include "interp/values/container.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/format.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

// The end of the text that a method works from.
enum class End : uint8_t { kFront, kBack, kBoth };

std::string_view receiver(const Bound& args) { return args[0].as<Str>().text(); }

Value to_str(std::string_view text) { return make_str(std::string(text)); }

size_t search(std::string_view text, std::string_view sought, End from) {
  return from == End::kFront ? text.find(sought) : text.rfind(sought);
}

std::string_view separator_argument(const Value& value) {
  const std::string& separator = text_argument(value, "the separator");
  if (separator.empty())
    throw ValueError("the separator is empty\nhelp: to get the characters, use list(text)");
  return separator;
}

// Searching

// The part of the receiver between the arguments `start` and `end`, or nothing if they cross.
std::optional<std::string_view> window(const Bound& args) {
  const Str& whole = args[0].as<Str>();
  const int64_t start = args[2].is_none() ? 0 : clamp_index(args[2], whole.length());
  const int64_t end = args[3].is_none() ? whole.length() : clamp_index(args[3], whole.length());
  if (start > end || (!args[2].is_none() && to_index(args[2]) > whole.length()))
    return std::nullopt;
  const size_t offset = whole.offset_of(start);
  return receiver(args).substr(offset, whole.offset_of(end) - offset);
}

template <End from>
Value find(const Bound& args) {
  const std::string& sought = text_argument(args[1], "the substring");
  const auto part = window(args);
  const size_t found = part ? search(*part, sought, from) : std::string_view::npos;
  if (!part || found == std::string_view::npos) return Value::integer(-1);
  const size_t offset = part->data() - receiver(args).data() + found;
  return Value::integer(args[0].as<Str>().index_at(offset));
}

template <End from>
Value index(const Bound& args) {
  Value position = find<from>(args);
  if (position.as_int() < 0) throw ValueError("{} is not in the str", repr(args[1]));
  return position;
}

int64_t count_occurrences(std::string_view text, std::string_view sought) {
  if (sought.empty()) return count_code_points(text) + 1;
  int64_t total = 0;
  for (size_t at = text.find(sought); at != std::string_view::npos;
       at = text.find(sought, at + sought.size()))
    ++total;
  return total;
}

Value count(const Bound& args) {
  const std::string& sought = text_argument(args[1], "the substring");
  const auto part = window(args);
  return Value::integer(part ? count_occurrences(*part, sought) : 0);
}

bool has_affix(std::string_view text, std::string_view affix, End end) {
  return end == End::kFront ? text.starts_with(affix) : text.ends_with(affix);
}

template <End end>
Value matches_affix(const Bound& args) {
  const auto part = window(args);
  for (const Value& affix :
       args[1].is(Kind::kTuple) ? args[1].as<Tuple>().items() : std::span(&args[1], 1)) {
    const std::string& text = text_argument(affix, "a prefix or suffix");
    if (part && has_affix(*part, text, end)) return Value::boolean(true);
  }
  return Value::boolean(false);
}

// Cutting and joining

template <End end>
Value remove_affix(const Bound& args) {
  const std::string_view text = receiver(args);
  const std::string& affix = text_argument(args[1], "a prefix or suffix");
  if (!has_affix(text, affix, end)) return to_str(text);
  return to_str(text.substr(end == End::kFront ? affix.size() : 0, text.size() - affix.size()));
}

template <End end>
Value strip(const Bound& args) {
  const bool spaces = args[1].is_none();
  const std::u32string unwanted = spaces ? U"" : code_points(text_argument(args[1], "chars"));
  return to_str(trim(receiver(args), end != End::kBack, end != End::kFront, [&](char32_t c) {
    return spaces ? is_space(c) : unwanted.find(c) != std::string_view::npos;
  }));
}

// Takes the piece at one end off `text`, along with the separator that follows it.
std::optional<std::string_view> take_piece(std::string_view& text, std::string_view separator,
                                           End from) {
  const size_t at = search(text, separator, from);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + separator.size());
  text = from == End::kFront ? after : before;
  return from == End::kFront ? before : after;
}

// Takes the word at one end off `text`, with the spaces that follow it. That end has no spaces.
std::optional<std::string_view> take_word(std::string_view& text, End from) {
  if (text.empty()) return std::nullopt;
  const bool front = from == End::kFront;
  const std::string_view rest = trim(text, front, !front, [](char32_t c) { return !is_space(c); });
  const std::string_view word = text.substr(front ? 0 : rest.size(), text.size() - rest.size());
  text = trim(rest, front, !front, is_space);
  return word;
}

template <End from>
Value split(const Bound& args) {
  const bool at_spaces = args[1].is_none();
  const std::string_view separator = at_spaces ? "" : separator_argument(args[1]);
  std::string_view rest = receiver(args);
  if (at_spaces) rest = trim(rest, from == End::kFront, from == End::kBack, is_space);
  const int64_t most = to_index(args[2]);
  std::vector<Value> pieces;
  while (std::ssize(pieces) != most) {
    const auto piece = at_spaces ? take_word(rest, from) : take_piece(rest, separator, from);
    if (!piece) break;
    check_item_count(pieces.size() + 1);
    pieces.push_back(to_str(*piece));
  }
  if (!at_spaces || !rest.empty()) pieces.push_back(to_str(rest));
  if (from == End::kBack) std::reverse(pieces.begin(), pieces.end());
  return make_list(std::move(pieces));
}

template <End from>
Value partition(const Bound& args) {
  std::string_view rest = receiver(args);
  const auto piece = take_piece(rest, separator_argument(args[1]), from);
  std::vector<Value> parts = piece ? std::vector{to_str(*piece), args[1], to_str(rest)}
                                   : std::vector{args[0], to_str(""), to_str("")};
  if (from == End::kBack) std::swap(parts[0], parts[2]);
  return make_tuple(std::move(parts));
}

Value split_lines(const Bound& args) {
  const bool keep_ends = truthy(args[1]);
  std::vector<Value> lines;
  for (std::string_view text = receiver(args); !text.empty();) {
    const std::string_view tail =
        trim(text, true, false, [](char32_t c) { return !is_line_break(c); });
    const size_t length = text.size() - tail.size();
    const size_t ending = tail.starts_with("\r\n") ? 2 : first_code_points(tail, 1).size();
    check_item_count(lines.size() + 1);
    lines.push_back(to_str(text.substr(0, keep_ends ? length + ending : length)));
    text.remove_prefix(length + ending);
  }
  return make_list(std::move(lines));
}

Value join(const Bound& args) {
  std::string text;
  int64_t position = 0;
  for (const Value& item : Each(args[1])) {
    if (!item.is(Kind::kStr)) {
      throw TypeError(
          "join() takes strs, but item {} is {}\nhelp: convert them first: map(str, items)",
          position, describe_type(item));
    }
    if (position++ > 0) text += receiver(args);
    text += item.as<Str>().text();
    check_text_size(text.size());
  }
  return make_str(std::move(text));
}

Value replace(const Bound& args) {
  std::string_view rest = receiver(args);
  const std::string& old_text = text_argument(args[1], "the text to replace");
  const std::string& new_text = text_argument(args[2], "the replacement");
  int64_t times = count_occurrences(rest, old_text);
  if (const int64_t most = to_index(args[3]); most >= 0) times = std::min(times, most);
  check_text_size(new_text.size(), times);
  std::string text;
  for (int64_t i = 0; i < times; ++i) {
    // The empty text occurs before each character.
    const size_t kept =
        old_text.empty() && i > 0 ? first_code_points(rest, 1).size() : rest.find(old_text);
    text.append(rest.substr(0, kept)).append(new_text);
    rest.remove_prefix(kept + old_text.size());
  }
  return make_str(text.append(rest));
}

// Padding

int64_t room_to_fill(const Bound& args) {
  const int64_t length = args[0].as<Str>().length();
  return std::max(to_index(args[1]), length) - length;
}

// `end` is where the text goes.
template <End end>
Value justify(const Bound& args) {
  const std::string& fill = text_argument(args[2], "the fill character");
  if (count_code_points(fill) != 1)
    throw TypeError("the fill must be one character, not {}", quote(fill));
  const int64_t room = room_to_fill(args);
  int64_t left = end == End::kFront ? 0 : room;
  // As in CPython's str.center, an odd space goes to the left only when the width is odd too.
  if (end == End::kBoth) left = room / 2 + (room & to_index(args[1]) & 1);
  return make_str(pad(receiver(args), fill, left, room - left));
}

Value zero_fill(const Bound& args) {
  const std::string_view text = receiver(args);
  const size_t sign = text.find_first_of("+-") == 0 ? 1 : 0;
  return make_str(std::string(text.substr(0, sign)) +
                  pad(text.substr(sign), "0", room_to_fill(args), 0));
}

Value expand_tabs(const Bound& args) {
  const int64_t tab = to_index(args[1]);
  std::string text;
  int64_t column = 0;
  for (const char32_t c : code_points(receiver(args))) {
    if (c != '\t') {
      append_code_point(text, c);
      column = c == '\n' || c == '\r' ? 0 : column + 1;
    } else if (tab > 0) {
      check_text_size(text.size() + tab);
      text.append(tab - column % tab, ' ');
      column = 0;
    }
  }
  return make_str(std::move(text));
}

// Case and classes of characters

bool is_cased(char32_t c) { return is_lower(c) || is_upper(c); }

void append_swapped(std::string& text, char32_t c) {
  (is_upper(c) ? append_lower : append_upper)(text, c);
}

template <void (*append)(std::string&, char32_t)>
Value map_characters(const Bound& args) {
  std::string text;
  for (std::string_view rest = receiver(args); !rest.empty();) append(text, pop_front(rest));
  return make_str(std::move(text));
}

std::string capitalized(std::string_view rest, bool every_word) {
  std::string text;
  for (bool starts_word = true; !rest.empty();) {
    const char32_t c = pop_front(rest);
    (starts_word ? append_title : append_lower)(text, c);
    starts_word = every_word && !is_cased(c);
  }
  return text;
}

bool has_any(std::string_view text, bool (*test)(char32_t)) {
  return !trim(text, true, false, [&](char32_t c) { return !test(c); }).empty();
}

template <bool (*test)(char32_t), bool if_empty = false>
Value consists_of(const Bound& args) {
  const std::string_view text = receiver(args);
  return Value::boolean(text.empty() ? if_empty : trim(text, true, false, test).empty());
}

template <bool (*wanted)(char32_t), bool (*unwanted)(char32_t)>
Value has_only_case(const Bound& args) {
  return Value::boolean(has_any(receiver(args), wanted) && !has_any(receiver(args), unwanted));
}

Value is_title(const Bound& args) {
  const std::string_view text = receiver(args);
  return Value::boolean(has_any(text, is_cased) && capitalized(text, true) == text);
}

bool is_alphanumeric(char32_t c) { return is_letter(c) || is_numeric(c); }

Value is_identifier(const Bound& args) {
  std::string_view text = receiver(args);
  const auto foreign = [](char32_t c) { return c != '_' && !is_letter(c) && !is_decimal(c); };
  return Value::boolean(!text.empty() && !has_any(text, foreign) && !is_decimal(pop_front(text)));
}

constexpr std::string_view kSearch = "self, sub, start=None, end=None, /";
constexpr std::string_view kJustify = "self, width, fillchar=' ', /";

constexpr auto kMethods = std::to_array<NativeDefinition>({
    {"find", kSearch, find<End::kFront>},
    {"rfind", kSearch, find<End::kBack>},
    {"index", kSearch, index<End::kFront>},
    {"rindex", kSearch, index<End::kBack>},
    {"count", kSearch, count},
    {"startswith", kSearch, matches_affix<End::kFront>},
    {"endswith", kSearch, matches_affix<End::kBack>},
    {"removeprefix", "self, prefix, /", remove_affix<End::kFront>},
    {"removesuffix", "self, suffix, /", remove_affix<End::kBack>},
    {"strip", "self, chars=None, /", strip<End::kBoth>},
    {"lstrip", "self, chars=None, /", strip<End::kFront>},
    {"rstrip", "self, chars=None, /", strip<End::kBack>},
    {"split", "self, sep=None, maxsplit=-1", split<End::kFront>},
    {"rsplit", "self, sep=None, maxsplit=-1", split<End::kBack>},
    {"partition", "self, sep, /", partition<End::kFront>},
    {"rpartition", "self, sep, /", partition<End::kBack>},
    {"splitlines", "self, keepends=False", split_lines},
    {"join", "self, iterable, /", join},
    {"replace", "self, old, new, /, count=-1", replace},
    {"ljust", kJustify, justify<End::kFront>},
    {"rjust", kJustify, justify<End::kBack>},
    {"center", kJustify, justify<End::kBoth>},
    {"zfill", "self, width, /", zero_fill},
    {"expandtabs", "self, tabsize=8", expand_tabs},
    {"lower", "self", map_characters<append_lower>},
    {"upper", "self", map_characters<append_upper>},
    {"casefold", "self", map_characters<append_folded>},
    {"swapcase", "self", map_characters<append_swapped>},
    {"title", "self",
     [](const Bound& args) { return make_str(capitalized(receiver(args), true)); }},
    {"capitalize", "self",
     [](const Bound& args) { return make_str(capitalized(receiver(args), false)); }},
    {"isalnum", "self", consists_of<is_alphanumeric>},
    {"isalpha", "self", consists_of<is_letter>},
    {"isdecimal", "self", consists_of<is_decimal>},
    {"isdigit", "self", consists_of<is_digit>},
    {"isnumeric", "self", consists_of<is_numeric>},
    {"isspace", "self", consists_of<is_space>},
    {"isprintable", "self", consists_of<is_printable, true>},
    {"islower", "self", has_only_case<is_lower, is_upper>},
    {"isupper", "self", has_only_case<is_upper, is_lower>},
    {"istitle", "self", is_title},
    {"isidentifier", "self", is_identifier},
    {"isascii", "self",
     [](const Bound& args) { return Value::boolean(args[0].as<Str>().is_ascii()); }},
    {"encode",
     "self, encoding=", [](const Bound& args) { return encode(args[0].as<Str>(), args[1]); }},
    {"format", "self, *values, **named",
     [](const Bound& args) {
       return make_str(
           format_braces(receiver(args), args.rest.positional, keyword_dict(args.rest)));
     }},
    {"format_map", "self, mapping, /",
     [](const Bound& args) { return make_str(format_braces(receiver(args), {}, args[1])); }},
});

}  // namespace

std::span<const NativeDefinition> str_methods() { return kMethods; }

}  // namespace tsh::interp
