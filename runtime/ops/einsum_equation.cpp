#include "runtime/ops/einsum_equation.h"

#include <algorithm>
#include <map>

#include "runtime/base/error.h"

namespace tsh {
namespace {

// Stands for `...` among the letters of a term.
constexpr char kDots = '.';

[[noreturn]] void refuse_equation(std::string_view equation, const std::string& fault) {
  throw RuntimeError(
      "the einsum equation \"{}\" {}\nhelp: write a letter or ... for the dims of each operand, as "
      "in \"...ij,jk->...ik\"",
      equation, fault);
}

std::string letters_of_term(std::string_view term, std::string_view equation) {
  std::string letters;
  for (size_t i = 0; i < term.size(); ++i) {
    const char c = term[i];
    if (term.substr(i).starts_with("...")) {
      if (letters.find(kDots) != std::string::npos)
        refuse_equation(equation, fmt::format("has ... twice in \"{}\"", term));
      letters += kDots;
      i += 2;
    } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      letters += c;
    } else if (c != ' ') {
      refuse_equation(equation,
                      fmt::format("has other signs than letters and ... in \"{}\"", term));
    }
  }
  return letters;
}

std::vector<std::string> terms_of_operands(std::string_view equation) {
  std::vector<std::string> terms;
  const std::string_view all = equation.substr(0, equation.find("->"));
  for (size_t start = 0; start <= all.size();) {
    const size_t end = std::min(all.find(',', start), all.size());
    terms.push_back(letters_of_term(all.substr(start, end - start), equation));
    start = end + 1;
  }
  return terms;
}

// How many dimensions `...` stands for in the term.
int count_dotted(const std::string& term, int rank, std::string_view equation) {
  const bool has_dots = term.find(kDots) != std::string::npos;
  const auto letters = std::ssize(term) - (has_dots ? 1 : 0);
  if (has_dots ? letters <= rank : letters == rank) return rank - static_cast<int>(letters);
  refuse_equation(equation,
                  fmt::format("has {} letters for an operand of {} dimensions", letters, rank));
}

// Without an arrow, the result has `...` and then the letters that stand once, in order.
std::string term_of_result(std::string_view equation, const std::map<char, int>& uses) {
  const size_t arrow = equation.find("->");
  if (arrow == std::string_view::npos) {
    std::string term(1, kDots);
    for (const auto& [letter, count] : uses) {
      if (letter != kDots && count == 1) term += letter;
    }
    return term;
  }
  std::string term = letters_of_term(equation.substr(arrow + 2), equation);
  for (const char letter : term) {
    if (!uses.contains(letter))
      refuse_equation(equation, fmt::format("has {} in the result but in no operand", letter));
    if (std::ranges::count(term, letter) > 1)
      refuse_equation(equation, fmt::format("has {} twice in the result", letter));
  }
  return term;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view text, std::span<const int> ranks) {
  const std::vector<std::string> terms = terms_of_operands(text);
  if (terms.size() != ranks.size())
    refuse_equation(text, fmt::format("has {} terms for {} operands", terms.size(), ranks.size()));
  std::map<char, int> uses = {{kDots, 0}};
  int most_dotted = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    most_dotted = std::max(most_dotted, count_dotted(terms[i], ranks[i], text));
    for (const char letter : terms[i]) ++uses[letter];
  }

  std::map<char, int64_t> first_axis;
  const auto number = [&](char letter) {
    if (!first_axis.emplace(letter, std::ssize(axis_names)).second) return;
    if (letter == kDots) {
      axis_names.insert(axis_names.end(), most_dotted, "...");
    } else {
      axis_names.emplace_back(1, letter);
    }
  };
  for (const char letter : term_of_result(text, uses)) number(letter);
  result_rank = static_cast<int>(axis_names.size());
  for (const auto& [letter, count] : uses) number(letter);

  for (size_t i = 0; i < terms.size(); ++i) {
    DimVector& axes = axes_of_operand.emplace_back();
    for (const char letter : terms[i]) {
      // The dotted dimensions are matched from the right, as in broadcasting.
      const int64_t end = first_axis[letter] + (letter == kDots ? most_dotted : 1);
      const int count = letter == kDots ? count_dotted(terms[i], ranks[i], text) : 1;
      for (int64_t axis = end - count; axis < end; ++axis) axes.push_back(axis);
    }
  }
}

}  // namespace tsh
