#include "runtime/core/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace tsh {
namespace {

constexpr size_t kMostNamed = 6;

bool is_subexpression_of(const Step& step, Site site) {
  return context.quote_site != nullptr && step.facts.site != site && site.contains(step.facts.site);
}

std::string clone_code(const Step& step, Site site) {
  if (step.facts.is_one_of_several && is_subexpression_of(step, site))
    return fmt::format("[t.clone() for t in {}]", context.quote_site(step.facts.site).text);
  const std::string code = code_of(step, site);
  return code.empty() ? code : code + ".clone()";
}

}  // namespace

std::string code_of(const Step& step, Site site) {
  if (!is_subexpression_of(step, site))
    return context.name_in_code ? context.name_in_code(step, site) : "";
  return step.facts.is_one_of_several ? "" : context.quote_site(step.facts.site).text;
}

std::string clones_text(std::span<const Step* const> operands, Site site) {
  std::vector<std::string> clones;
  for (const Step* operand : operands) {
    std::string code = clone_code(*operand, site);
    if (code.empty()) return "";
    if (std::ranges::find(clones, code) == clones.end()) clones.push_back(std::move(code));
    if (clones.size() > kMostNamed) return "";
  }
  std::string text;
  for (size_t i = 0; i < clones.size(); ++i)
    text += (i == 0 ? ": " : i + 1 < clones.size() ? ", " : " and ") + clones[i];
  return text;
}

}  // namespace tsh
