#include "runtime/core/facts.h"

#include <fmt/core.h>

namespace tsh {

Fact fact_on(std::string text, std::string_view role, Site site, const Callers& callers) {
  Fact fact(std::move(text));
  if (callers.method != nullptr) fact.text += fmt::format(" in {}, called", callers.method);
  if (context.quote_site == nullptr || site == Site()) return fact;
  fact.place = {role, "on", site, context.quote_site(site)};
  for (const Site caller : {callers.innermost, callers.outermost}) {
    if (caller == Site() || caller.contains(site)) continue;
    site = caller;
    fact.callers.push_back({"caller", "from", caller, context.quote_site(caller)});
  }
  return fact;
}

Fact fact_from(std::string text, std::string_view role, Site site) {
  Fact fact = fact_on(std::move(text), role, site);
  if (!fact.place) return fact.text + " from an earlier call";
  fact.place->preposition = "from";
  return fact;
}

Fact writer_fact(std::string_view lead, const Writer& writer) {
  std::string route = context.describe_route && writer.through
                          ? context.describe_route(*writer.through, writer.site)
                          : "";
  if (!route.empty()) route.insert(0, " through ");
  return fact_on(fmt::format("{} {}{}", lead, writer.operation, route), "changed", writer.site,
                 writer.callers);
}

}  // namespace tsh
