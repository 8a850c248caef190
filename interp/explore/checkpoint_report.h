// What `tensorsh inspect` prints.

#pragma once

#include <string>

#include "interp/explore/explorer.h"
#include "runtime/io/survey.h"

namespace tsh::interp {

std::string checkpoint_report(const std::string& path, const io::Survey& survey, Terminal terminal);
// All ASCII, so that no name in the file can send control codes to a terminal.
std::string checkpoint_json(const std::string& path, const io::Survey& survey);

}  // namespace tsh::interp
