// Prints docs/operations.md.

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "interp/explore/help.h"
#include "interp/library/torch/op_table.h"

namespace tsh::interp {
namespace {

std::string forms_text(const Op& op) {
  std::vector<std::string_view> forms;
  for (const auto& [form, text] : {std::pair{kProperty, "`x.f`"},
                                   {kMethod, "`x.f()`"},
                                   {kFunction, "`torch.f()`"},
                                   {kBare, "`f()`"},
                                   {kLayer, "`F.f()`"},
                                   {kInPlace, "`x.f_()`"},
                                   {kOut, "`out=`"}}) {
    if ((op.declaration.forms & form) != 0) forms.emplace_back(text);
  }
  return fmt::to_string(fmt::join(forms, " "));
}

std::string signatures_text(const Op& op) {
  std::vector<std::string> distinct;
  for (const Overload& overload : op.overloads) {
    const std::string code = fmt::format("`{}`", Signature::shown(overload.text));
    if (!overload.text.empty() && std::ranges::count(distinct, code) == 0) distinct.push_back(code);
  }
  return fmt::to_string(fmt::join(distinct, "<br>"));
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char character : text) {
    if (character == '|' || character == '*' || character == '<' || character == '~') cell += '\\';
    cell += character;
  }
  return cell;
}

std::string operations_page() {
  std::string page =
      "# Operations\n\n"
      "`make docs` writes this page from the declarations in `interp/library/torch/ops`. At the "
      "prompt,\n"
      "`help(name)` gives the same with an example.\n\n"
      "**Memory** says what the plain form does. The `_` form of a view changes the tensor's own "
      "layout,\n"
      "and that of any other operation writes to its elements. Each method and `torch` function is "
      "also a\n"
      "bare name, unless Python has a builtin of that name. `F` is `torch.nn.functional`.\n";
  std::string_view family;
  for (const Op& op : op_table().ops()) {
    if (std::exchange(family, op.family) != op.family) {
      page += fmt::format(
          "\n## {}\n\n| Name | Parameters | Forms | Memory | Does |\n| --- | --- | --- | --- | --- "
          "|\n",
          family);
    }

    page +=
        fmt::format("| `{}` | {} | {} | {} | {} |\n", fmt::join(op.names(), "` `"),
                    signatures_text(op), forms_text(op), describe_kind(op.declaration.kind).mark,
                    table_cell(op.declaration.summary));
  }
  return page;
}

}  // namespace
}  // namespace tsh::interp

int main() { return std::fputs(tsh::interp::operations_page().c_str(), stdout) < 0 ? 1 : 0; }
