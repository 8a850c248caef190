#include <fmt/ranges.h>

#include "interp/explore/help.h"
#include "interp/explore/reports.h"
#include "interp/library/torch/convert.h"
#include "interp/values/dict.h"
#include "runtime/print/print.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxSharers = 5;
constexpr size_t kMaxPieces = 8;
// The echo runs after every statement, so its cost must not grow with the script.
constexpr int64_t kSearchBudget = 2000;
constexpr int kSummaryWidth = 200;

std::string placeholder(std::string_view excuse, Terminal terminal) {
  return fmt::to_string(
      fmt::join(wrap(fmt::format("tensor({}) {}", kEllipsisMark, excuse), terminal.width), "\n"));
}

// As print shows it, but within the window, and short even where a high rank defeats summarising.
std::string elements_text(const Tensor& tensor, Terminal terminal) {
  for (const Named& part : dense_parts({"", tensor})) {
    if (!part.tensor.fits_storage()) return placeholder(out_of_bounds_note(part.tensor), terminal);
  }
  PrintOptions options = print_options;
  if (options.line_width == PrintOptions().line_width)
    options.line_width = std::min<int64_t>(options.line_width, terminal.width);
  const double most = std::max(options.threshold, PrintOptions().threshold);
  const auto is_short = [&] {
    return static_cast<double>(printed_element_count(tensor, options)) <= most;
  };
  while (!is_short() && options.edge_items > 1)
    options.edge_items = std::min<int64_t>(options.edge_items - 1, 3);
  if (is_short()) return to_string(tensor, options);
  return placeholder("has too many dimensions to show in brief; use print", terminal);
}

std::string kinship(const Tensor& tensor, const Interpreter& interpreter) {
  if (!tensor.base()) return std::string(arrangement(tensor));
  const NameSearch search = {
      [&](const Tensor& other) { return steps_from(other, tensor).has_value(); }, kMaxSharers,
      kSearchBudget, [&](const Tensor& source) { return is_taken_directly_from(source, tensor); }};
  const std::vector<Named> sources = search.in_scope(interpreter);
  const Named* source = nearest_source(sources, tensor);
  return fmt::format("{} view{}", arrangement(tensor),
                     source != nullptr ? " of " + shown_name(source->name) : "");
}

// The other names on the storage. The tensor's own is the one that the statement gives, or its
// first.
std::string sharers_text(const Named& subject, const Interpreter& interpreter) {
  const Tensor& tensor = subject.tensor;
  const NameSearch search = {[&](const Tensor& other) { return other.shares_storage(tensor); },
                             kMaxSharers + 2, kSearchBudget};
  std::vector<Named> found = search.in_scope(interpreter);

  auto own = std::ranges::find(found, subject.name, &Named::name);
  if (own == found.end())
    own = std::ranges::find_if(found, [&](const Named& named) { return named.tensor.is(tensor); });
  if (own != found.end()) found.erase(own);
  if (found.empty()) return "";

  std::vector<std::string> names;
  for (const Named& named : std::span(found).first(std::min(found.size(), kMaxSharers)))
    names.push_back(shown_name(named.name));
  if (found.size() > kMaxSharers) names.emplace_back("others");
  return ", shared with " + listed(names);
}

// "storage #1", or "storages #1 and #2" for a sparse tensor.
std::string storage_labels(const Tensor& tensor) {
  std::vector<std::string> labels;
  for (const Named& part : dense_parts({"", tensor}))
    labels.push_back(storage_label(part.tensor.storage().id()));
  return (tensor.is_sparse() ? "storages " : "storage ") + listed(labels);
}

std::vector<std::string> shape_fields(const Tensor& tensor) {
  if (!tensor.is_sparse()) return layout_fields(tensor);
  std::vector<std::string> fields = sparse_fields(tensor);
  fields.insert(fields.begin(), "sizes " + tuple_text(tensor.sizes()));
  return fields;
}

std::string echo_tensor(const Tensor& tensor, const Scope& scope) {
  const std::string elements = elements_text(tensor, scope.terminal);
  std::vector<std::string> fields = shape_fields(tensor);
  fields.emplace_back(name_of(tensor.dtype()));
  if (!tensor.is_sparse()) fields.push_back(kinship(tensor, scope.interpreter));
  fields.push_back(fmt::format("version {}", tensor.version()));
  Report report(scope.terminal);
  report.fields(fields);
  const std::vector<Named> parts = dense_parts({std::string(text_of(current_site)), tensor});
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string role = !tensor.is_sparse() ? "" : i == 0 ? "indices in " : "values in ";
    report.line(role + storage_text(parts[i].tensor.storage()) +
                sharers_text(parts[i], scope.interpreter));
  }

  std::string text = elements + '\n';
  const std::string layout = report.text();
  for (const std::string_view line : split_lines(layout))
    text += report.painted(line, Style::kCyan) + '\n';
  return text;
}

// For the pieces of a split and the like, where it matters which storage each lies in.
std::string layouts_of_items(std::span<const Value> items, Terminal terminal) {
  Report report(terminal);
  for (size_t i = 0; i < std::min(items.size(), kMaxPieces); ++i) {
    const Tensor tensor = as_tensor(items[i]);
    report.row({fmt::format("[{}]", i), fmt::format("{}  {}", fmt::join(shape_fields(tensor), "  "),
                                                    storage_labels(tensor))});
  }
  if (items.size() > kMaxPieces)
    report.line(fmt::format("  and {} more", items.size() - kMaxPieces));
  return report.text();
}

}  // namespace

std::string echo_value(const Value& value, const Scope& scope) {
  if (is_tensor(value)) return echo_tensor(as_tensor(value), scope);
  // Typing `help` or `why` alone is a question about how to call it.
  if (value.is(Kind::kCallable) && type_name(value) != "function") {
    const auto tool = std::ranges::find(explorer_tools(), value.as<Callable>().name(), &Tool::name);
    if (tool != explorer_tools().end()) return help_on(tool->name, scope.terminal);
  }
  const std::string text = repr(value) + '\n';
  const auto items = sequence_items(value);
  return items && std::ranges::all_of(*items, is_tensor)
             ? text + layouts_of_items(*items, scope.terminal)
             : text;
}

std::string summarise_value(const Value& value) {
  if (is_tensor(value)) {
    const Tensor tensor = as_tensor(value);
    return fmt::format("{} {}, {}{}, {}", name_of(tensor.dtype()), tuple_text(tensor.sizes()),
                       tensor.is_sparse() ? "sparse" : arrangement(tensor),
                       tensor.base() ? " view" : "", storage_labels(tensor));
  }
  const bool is_container = sequence_items(value) || value.is(Kind::kDict) || value.is(Kind::kSet);
  const auto items = sequence_items(value);
  const bool is_plain =
      items && items->size() <= kMaxPieces && std::ranges::all_of(*items, &Value::is_number);
  if (is_container && !is_plain)
    return fmt::format("{} of {}", type_name(value), counted(length(value), "item"));
  const bool prints_in_brief =
      is_plain || !value.is(Kind::kOther) || value.try_as<Module>() != nullptr || find_dtype(value);
  return prints_in_brief ? truncate_to_width(escape_controls(repr(value)), kSummaryWidth)
                         : std::string(type_name(value));
}

}  // namespace tsh::interp
