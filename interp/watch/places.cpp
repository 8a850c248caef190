#include "interp/watch/places.h"

#include <nlohmann/json.hpp>

#include <climits>
#include <filesystem>

#include "interp/syntax/symbol.h"
#include "runtime/core/context.h"

namespace tsh::interp::watch {
namespace {

// Python makes the program's path absolute, though the user typed a relative one.
std::string as_typed(const std::filesystem::path& path) {
  std::error_code no_folder;
  const auto relative = path.lexically_relative(std::filesystem::current_path(no_folder));
  return relative.empty() || *relative.begin() == ".." ? path : relative;
}

// Records of operations keep their names after the replay has ended. A 0 follows the text.
std::string_view interned(const Record& text) { return Symbol(text.get<std::string>()).text(); }

}  // namespace

void Where::enter() const {
  context.site = site;
  context.callers = {caller, caller, method};
}

void Places::add_source(const Record& record) {
  const std::string path = record.at("file");
  if (files_.contains(path)) return;
  const File file = {&add_verbatim_source(as_typed(path), record.at("text")),
                     record.at("installed")};
  files_[path] = file;
  if (home_ == Site() && !file.is_installed) home_ = point_in(*file.source, 1, 0);
}

// The file, and then either a line, or the line and column of the start and of the end.
Site Places::site_of(const Record& place) const {
  if (place.is_null()) return {};
  const Source& source = *files_.at(place.at(0)).source;
  const Record& span = place.at(1);
  if (span.is_array()) {
    const auto offset = [&](size_t i) {
      return point_in(source, span.at(i).at(0), span.at(i).at(1)).begin;
    };
    return {offset(0), std::max(offset(0), offset(1))};
  }
  Site line = {point_in(source, span, 0).begin, point_in(source, span, INT_MAX).end};
  while (text_of(line).starts_with(' ') || text_of(line).starts_with('\t')) ++line.begin;
  return line;
}

void Places::add_where(const Record& record) {
  const Record& place = record.at("place");
  const std::string_view method = interned(record.at("within"));
  wheres_.try_emplace(record.at("number"),
                      Where{.site = site_of(place),
                            .caller = site_of(record.at("caller")),
                            .instruction = record.at("instruction"),
                            .is_installed = files_.at(place.at(0)).is_installed,
                            .drops_result = record.at("drops"),
                            .caller_drops_result = record.at("caller_drops"),
                            .name = interned(record.at("name")),
                            .method = method.empty() ? nullptr : method.data()});
}

}  // namespace tsh::interp::watch
