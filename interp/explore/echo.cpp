#include <fmt/ranges.h>

#include "interp/explore/help.h"
#include "interp/explore/reports.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/text.h"
#include "interp/library/torch/convert.h"
#include "interp/library/torch/storage_object.h"
#include "interp/values/classes/class.h"
#include "interp/values/dict.h"
#include "runtime/core/uninitialized.h"
#include "runtime/print/print.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxSharers = 5;
constexpr size_t kMaxPieces = 8;
constexpr size_t kMaxOutlined = 20;
// The echo runs after every statement, so its cost must not grow with the script.
constexpr int64_t kSearchBudget = 2000;
constexpr int kSummaryWidth = 200;
constexpr int64_t kMaxStorageLines = 64;

// "tensor(…) REASON", in place of elements that are not shown.
std::string without_elements(std::string_view type, std::string_view reason, Terminal terminal) {
  const std::string text = fmt::format("{}({}) {}", type, kEllipsisMark, reason);
  return fmt::to_string(fmt::join(wrap(text, terminal.width), "\n"));
}

double most_echoed_elements() {
  return std::max(context.print_options.threshold, PrintOptions().threshold);
}

// As print shows it, but within the window, and short even where a high rank defeats summarising.
std::string elements_text(const Tensor& tensor, Terminal terminal) {
  for (const Named& part : strided_parts({"", tensor})) {
    if (!part.tensor.fits_storage())
      return without_elements("tensor", out_of_bounds_note(part.tensor), terminal);
  }
  PrintOptions options = context.print_options;
  if (options.line_width == PrintOptions().line_width)
    options.line_width = std::min<int64_t>(options.line_width, terminal.width);

  const auto is_short = [&] {
    return static_cast<double>(printed_element_count(tensor, options)) <= most_echoed_elements();
  };
  while (!is_short() && options.edge_items > 1)
    options.edge_items = std::min<int64_t>(options.edge_items - 1, 3);
  if (is_short()) return to_string(tensor, options);
  return without_elements("tensor", "has too many dimensions to show in brief", terminal) +
         fmt::format("\n{}to see its elements, pass it to print", kHelpLabel);
}

std::string arrangement_text(const Tensor& tensor, const Interpreter& interpreter) {
  if (!tensor.base()) return std::string(arrangement(tensor));
  const NameSearch search = {
      [&](const Tensor& other) { return steps_from(other, tensor).has_value(); }, kMaxSharers,
      kSearchBudget, [&](const Tensor& source) { return is_taken_directly_from(source, tensor); }};
  const std::vector<Named> sources = search.in_scope(interpreter);
  const Named* source = nearest_source(sources, tensor);
  return fmt::format("{} view{}", arrangement(tensor),
                     source != nullptr ? " of " + shown_name(source->name) : "");
}

std::string first_names(std::span<const Named> all) {
  std::vector<std::string> names = shown_names(all.first(std::min(all.size(), kMaxSharers)));
  if (all.size() > kMaxSharers) names.emplace_back("others");
  return listed(names);
}

// The other names on the storage.
std::string sharers_text(const Named& subject, const Interpreter& interpreter) {
  // Enough names to fill a list and know that there are more, even if one is the subject's own.
  constexpr size_t kEnough = kMaxSharers + 2;
  size_t same = 0;
  size_t others = 0;
  const NameSearch search = {
      .wanted =
          [&](const Tensor& other) {
            return other.shares_storage(subject.tensor) &&
                   ++(is_same_tensor(other, subject.tensor) ? same : others) <= kEnough;
          },
      .budget = kSearchBudget,
      .is_enough = [&](const Tensor& /*other*/) { return others == kEnough; }};
  const OtherNames other_names(subject, search.in_scope(interpreter));
  std::string text;
  if (!other_names.others.empty()) text += ", shared with " + first_names(other_names.others);
  if (!other_names.same.empty()) text += "; the same tensor as " + first_names(other_names.same);
  return text;
}

// "storage #1", or "storages #1 and #2" for a sparse tensor.
std::string storage_labels(const Tensor& tensor) {
  std::vector<std::string> labels;
  for (const Named& part : strided_parts({"", tensor}))
    labels.push_back(storage_label(part.tensor.storage().id()));
  return (tensor.is_sparse() ? "storages " : "storage ") + listed(labels);
}

std::vector<std::string> shape_fields(const Tensor& tensor) {
  if (!tensor.is_sparse()) return layout_fields(tensor);
  std::vector<std::string> fields = sparse_fields(tensor);
  fields.insert(fields.begin(), "sizes " + tuple_text(tensor.sizes()));
  return fields;
}

std::string array_text(const numpy::Array& array, Terminal terminal) {
  if (static_cast<double>(numpy::printed_count(array)) <= most_echoed_elements())
    return numpy::array_repr(array);
  return without_elements("array", "has too many axes to show in brief", terminal);
}

std::string echo_tensor(const Tensor& tensor, const std::string& elements, const Scope& scope) {
  std::vector<std::string> fields = shape_fields(tensor);
  fields.emplace_back(name_of(tensor.dtype()));
  if (!tensor.is_sparse()) fields.push_back(arrangement_text(tensor, scope.interpreter));
  if (!is_array(tensor)) fields.push_back(fmt::format("version {}", tensor.version()));
  Report report(scope.terminal);
  report.fields(fields);
  const std::vector<Named> parts = strided_parts({std::string(text_of(context.site)), tensor});
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string role = !tensor.is_sparse() ? "" : i == 0 ? "indices in " : "values in ";
    report.line(role + storage_text(parts[i].tensor.storage()) +
                sharers_text(parts[i], scope.interpreter));
  }
  if (const std::optional<UnwrittenElement> element = find_unwritten(tensor)) {
    report.line(
        fmt::format("uninitialized since {}, as at [{}]: PyTorch has arbitrary values there",
                    shown_line(element->allocated), fmt::join(element->index, ", ")));
  }

  std::string text = elements + '\n';
  const std::string layout = report.text();
  for (const std::string_view line : split_lines(layout))
    text += report.painted(line, Style::kCyan) + '\n';
  return text;
}

struct Item {
  std::string subscript;  // As it is shown, such as `[0]` or `['bias']`.
  Value value;
};

// The first items of a list, a tuple or a dict.
std::vector<Item> first_items(const Value& container, size_t most) {
  const BriefStorages brief(0);
  std::vector<Item> items;
  const auto add = [&](const Value& key, const Value& value) {
    items.push_back({shown_name('[' + key_text(key) + ']'), value});
  };
  if (const auto sequence = sequence_items(container)) {
    for (const Value& value : sequence->first(std::min(sequence->size(), most)))
      add(Value::integer(std::ssize(items)), value);
  } else {
    for (const Dict::Entry& entry : container.as<Dict>().entries()) {
      if (items.size() == most) break;
      if (entry.key.present()) add(entry.key, entry.item);
    }
  }
  return items;
}

// print summarises each tensor on its own, so a state dict would run to thousands of lines; and
// even in a small one, the keys would be lost among the elements.
bool needs_outline(const Value& container) {
  const std::vector<Named> found = NameSearch{.budget = kSearchBudget}.inside("", container);
  if (container.is(Kind::kDict) && found.size() > kMaxPieces) return true;
  double count = 0;
  for (const Named& named : found) {
    if (named.tensor.device() != Device::kMeta)
      count += static_cast<double>(printed_element_count(named.tensor, context.print_options));
  }
  return count > most_echoed_elements();
}

std::string echo_container(const Value& container, Terminal terminal) {
  const bool outlined = needs_outline(container);
  const std::vector<Item> items = first_items(container, outlined ? kMaxOutlined : kMaxPieces);
  std::string text;
  Report report(terminal);
  if (outlined) {
    report.line(summarise_value(container) + ", in outline; print shows the elements");
    for (const auto& [subscript, value] : items) report.row({subscript, summarise_value(value)});
  } else {
    text = repr(container) + '\n';
    if (!std::ranges::all_of(items, is_explorable, &Item::value)) return text;
    // For the pieces of a split and the like, where it matters which storage each lies in.
    for (const auto& [subscript, value] : items) {
      const Tensor tensor = *explored_tensor(value);
      report.row({subscript, fmt::format("{}  {}", fmt::join(shape_fields(tensor), "  "),
                                         storage_labels(tensor))});
    }
  }
  if (const int64_t rest = length(container) - std::ssize(items); rest > 0)
    report.line(fmt::format("  and {} more", rest));
  return text + report.text();
}

}  // namespace

std::string echo_value(const Value& value, const Scope& scope) {
  if (is_tensor(value))
    return echo_tensor(as_tensor(value), elements_text(as_tensor(value), scope.terminal), scope);
  if (const auto* array = value.try_as<numpy::Array>())
    return echo_tensor(array->memory(), array_text(*array, scope.terminal), scope);
  const BriefStorages brief(kMaxStorageLines);
  // Typing `help` or `why` alone is a question about how to call it.
  if (value.is(Kind::kCallable) && type_name(value) != "function") {
    const auto entry =
        std::ranges::find(explorer_functions(), value.as<Callable>().name(), &HelpEntry::name);
    if (entry != explorer_functions().end()) return help_on(entry->name, scope.terminal);
  }
  if ((sequence_items(value) || value.is(Kind::kDict)) && !is_class_instance(value))
    return echo_container(value, scope.terminal);
  return repr(value) + '\n';
}

std::string summarise_value(const Value& value) {
  const BriefStorages brief(0);
  if (const std::optional<Tensor> explored = explored_tensor(value)) {
    const Tensor& tensor = *explored;
    return fmt::format("{}{} {}, {}{}, {}", name_of(tensor.dtype()),
                       is_array(tensor) ? " array" : "", tuple_text(tensor.sizes()),
                       tensor.is_sparse() ? "sparse" : arrangement(tensor),
                       tensor.base() ? " view" : "", storage_labels(tensor));
  }
  if (is_class_instance(value)) return std::string(type_name(value));
  const bool is_container = sequence_items(value) || value.is(Kind::kDict) || value.is(Kind::kSet);
  const auto items = sequence_items(value);
  const bool is_plain =
      items && items->size() <= kMaxPieces && std::ranges::all_of(*items, &Value::is_number);
  if (is_container && !is_plain)
    return fmt::format("{} of {}", type_name(value), counted(length(value), "item"));
  const bool prints_in_brief =
      is_plain || !value.is(Kind::kOther) || value.try_as<Module>() != nullptr ||
      value.try_as<Placeholder>() != nullptr || find_dtype(value) || is_scalar(value);
  return prints_in_brief ? truncate_to_width(escape_controls(repr(value)), kSummaryWidth)
                         : std::string(type_name(value));
}

}  // namespace tsh::interp
