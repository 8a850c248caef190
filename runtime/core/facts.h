#pragma once

// Facts that name another line of the program. If the caller cannot quote sites, they name none.

#include <string>
#include <string_view>

#include "runtime/base/diagnostic.h"
#include "runtime/core/tensor.h"

namespace tsh {

// `text`, then "on line 3: x += 1". Inside a function, further lines give the calls that led there.
Fact fact_on(std::string text, std::string_view role, Site site, const Callers& callers = {});
// `text`, then "from line 3: x = zeros(2)".
Fact fact_from(std::string text, std::string_view role, Site site);
// `lead`, then "add_ through x on line 3: x += 1".
Fact writer_fact(std::string_view lead, const Writer& writer);

}  // namespace tsh
