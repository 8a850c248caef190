#include "runtime/print/lost_write.h"

#include <fmt/core.h>

#include "runtime/core/advice.h"
#include "runtime/print/explain.h"

namespace tsh {
namespace {

// The statement that stores a changed copy, named `part`, in its original. Empty if there is none.
std::string code_to_store_back(const Step& copy) {
  if (copy.facts.kind == StepKind::kIndexedCopy)
    return context.quote_site(copy.facts.site).text + " = part";
  if (copy.facts.kind != StepKind::kForcedCopy || !copy.parent) return "";
  const Layout& layout = copy.parent->facts.layout;
  const std::string original = code_of(*copy.parent, copy.facts.site);
  if (original.empty() || is_expanded(layout)) return "";
  if (copy.facts.is_array) return fmt::format("{0}[...] = part.reshape({0}.shape)", original);
  return same(layout.sizes(), copy.facts.layout.sizes())
             ? fmt::format("{}.copy_(part)", original)
             : fmt::format("{0}.copy_(part.view_as({0}))", original);
}

std::string way_to_keep_write(const Step& copy) {
  const std::string naming = "part = " + context.quote_site(copy.facts.site).text;
  const std::string storing = code_to_store_back(copy);
  if (!storing.empty()) return fmt::format("write to {}, then store it back: {}", naming, storing);
  // In a watched program, the original's name is not known.
  if (context.is_replay && copy.facts.kind == StepKind::kForcedCopy)
    return fmt::format("write to {}, then copy_ that back into the original", naming);
  return fmt::format("to keep the result, name the copy first: {}", naming);
}

}  // namespace

void warn_of_lost_write(const Step& copy) {
  warn({"lost-write", [&] {
          const std::string reason = why_copied(copy);
          std::vector<Fact> facts = {
              "this writes into a temporary copy, which is then dropped",
              fmt::format("{} makes a new {}{}{}", context.quote_site(copy.facts.site).text,
                          copy.facts.is_array ? "array" : "tensor", reason.empty() ? "" : ": ",
                          reason)};
          if (std::optional<Fact> cause = cause_of_copy(copy)) facts.push_back(*std::move(cause));
          return Diagnostic(std::move(facts), way_to_keep_write(copy));
        }});
}

}  // namespace tsh
