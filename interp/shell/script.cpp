#include "interp/shell/script.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "interp/syntax/lines.h"
#include "runtime/io/errors.h"

namespace tsh::interp {
namespace {

using Json = nlohmann::json;

// The cell magics whose body is Python that runs in the notebook's own variables.
constexpr auto kPythonCellMagics = std::to_array<std::string_view>({"capture", "prun", "time"});

// A notebook on standard input has no file name. Run as Python, it is a dict and does nothing.
bool is_notebook(std::string_view name, std::string_view contents) {
  if (name.ends_with(".ipynb")) return true;
  if (!skip_any(contents, "\xEF\xBB\xBF \t\r\n").starts_with('{')) return false;
  const Json json = Json::parse(contents, nullptr, /*allow_exceptions=*/false);
  return json.contains("nbformat");
}

// The format allows one string or a list of lines.
std::string code_of_cell(const Json& cell) {
  const Json& source = cell.at("source");
  std::string code;
  for (const Json& line : source) code += line.get_ref<const std::string&>();

  const std::string_view start = skip_any(code, " \t\r\n");
  if (start.starts_with("%%") &&
      std::ranges::count(kPythonCellMagics, first_word(start.substr(2))) == 0) {
    // The body is not Python, so drop it. The magic's own line stays, and is reported as skipped.
    code.resize(std::min(code.find('\n', code.size() - start.size()), code.size()));
  }
  return code;
}

Script add_cells(const std::string& name, std::string_view contents) {
  const Json notebook = Json::parse(contents);
  if (!notebook.contains("cells") || !notebook["cells"].is_array()) {
    throw ValueError(
        "cannot read {}: it has no list of cells, as a notebook of format 4 does\nhelp: open it in "
        "Jupyter and save it again",
        in_quotes(name));
  }
  Script script;
  int number = 0;
  for (const Json& cell : notebook["cells"]) {
    ++number;
    if (cell.at("cell_type") != "code") continue;
    script.push_back(&add_source(fmt::format("{}[cell {}]", name, number), code_of_cell(cell)));
  }
  return script;
}

}  // namespace

Script add_script(const std::string& name, std::string_view contents) {
  if (!is_notebook(name, contents)) return {&add_source(name, contents)};
  try {
    return add_cells(name, contents);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // It starts with an id in brackets.
    throw ValueError("cannot read {} as a notebook: {}\nhelp: save it again from Jupyter",
                     in_quotes(name), message.substr(message.find(' ') + 1));
  }
}

}  // namespace tsh::interp
