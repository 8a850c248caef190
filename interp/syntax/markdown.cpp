#include "interp/syntax/markdown.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>

namespace tsh::interp {
namespace {

constexpr size_t kShortestFence = 3;
constexpr auto kPythonLabels = std::to_array<std::string_view>(
    {"python", "python3", "py", "py3", "pycon", "ipython", "ipython3", "tsc", "tensorsh"});
constexpr auto kPlainLabels =
    std::to_array<std::string_view>({"", "text", "txt", "plain", "plaintext", "none", "output"});

struct Fence {
  std::string_view marks;
  std::string_view label;
};

Section::Kind kind_of(const Fence& fence) {
  std::string language(first_word(skip_any(fence.label, "{.")));
  for (char& c : language) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (std::ranges::count(kPythonLabels, language) > 0) return Section::Kind::kPython;
  return std::ranges::count(kPlainLabels, language) > 0 ? Section::Kind::kUnlabelled
                                                        : Section::Kind::kOtherLanguage;
}

std::optional<Fence> as_fence(std::string_view line) {
  line = unindented(line);
  if (!line.starts_with('`') && !line.starts_with('~')) return std::nullopt;
  const std::string_view rest = skip_any(line, line.substr(0, 1));
  const Fence fence = {line.substr(0, line.size() - rest.size()), unindented(rest)};
  if (fence.marks.size() < kShortestFence || rest.find('`') != std::string_view::npos)
    return std::nullopt;
  // `~~~x` is Python, and a traceback underlines with `~~~^^`.
  if (line.front() == '~' && !fence.label.empty() && kind_of(fence) != Section::Kind::kPython)
    return std::nullopt;
  return fence;
}

// The index of the next opening fence, or the number of lines.
size_t find_opening(Lines lines) {
  OpenDelimiters open;
  size_t i = 0;
  while (i < lines.size() && (open.in_string() || !as_fence(lines[i]))) open.read(lines[i++]);
  return i;
}

size_t find_closing(Lines lines, const Fence& opening) {
  const auto closes = [&](std::string_view line) {
    const auto fence = as_fence(line);
    return fence && fence->label.empty() && fence->marks.starts_with(opening.marks);
  };
  return std::ranges::find_if(lines, closes) - lines.begin();
}

}  // namespace

std::vector<Section> split_at_fences(Lines lines) {
  if (std::ranges::none_of(lines, [](auto line) { return as_fence(line).has_value(); })) return {};
  const size_t first = find_opening(lines);
  if (first == lines.size()) return {};
  // A selection that began inside a block has only the closing fence.
  if (std::ranges::all_of(lines.subspan(first + 1), is_blank_or_comment)) {
    return {{Section::Kind::kPython, lines.first(first)},
            {Section::Kind::kFence, lines.subspan(first)}};
  }

  std::vector<Section> sections;
  const auto take = [&](Section::Kind kind, size_t count, size_t margin = 0) {
    count = std::min(count, lines.size());
    if (count > 0) sections.push_back({kind, lines.first(count), margin});
    lines = lines.subspan(count);
  };
  for (take(Section::Kind::kProse, first); !lines.empty();
       take(Section::Kind::kProse, find_opening(lines))) {
    const Fence opening = as_fence(lines.front()).value();
    const size_t margin = indent_of(lines.front());
    take(Section::Kind::kFence, 1);
    take(kind_of(opening), find_closing(lines, opening), margin);
    take(Section::Kind::kFence, 1);
  }
  return sections;
}

}  // namespace tsh::interp
