#include "interp/explore/help.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "interp/explore/report.h"
#include "interp/explore/topics.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/op_variant.h"
#include "interp/syntax/lines.h"
#include "interp/values/errors.h"

namespace tsh::interp {
namespace {

constexpr std::array<HelpEntry, 12> kFunctionHelp = {{
    {"info", "info(x)", "Everything about one tensor: layout, pointers, base and version.",
     "info(ones(2, 3).t())"},
    {"why", "why(x, ...)", "The lines that made x, each a view or a copy, and the reason.",
     "why(ones(2, 3).t().reshape(6))"},
    {"writes", "writes(x, ...)", "The recent writes to x's storage, and whether they touched x.",
     "x = zeros(4); y = x[2:]; x[3] = 1; writes(y)"},
    {"aliases", "aliases(), aliases(x), aliases(a_dict, a_model, ...)",
     "Names grouped by storage, how they relate, and bytes that no name uses.",
     "x = zeros(4); y = x[2:]; aliases()"},
    {"copies", "copies()",
     "Every hidden copy so far, by line: reshape, contiguous, to, and inside matmul.",
     "ones(2, 3).t().reshape(6).sum(); copies()"},
    {"memory", "memory()", "What is alive, by the line that allocated it, and who holds it.",
     "rows = [ones(100, 100)[0] for i in range(3)]; memory()"},
    {"draw", "draw(x, ..., labels=\"index\", file=None)",
     "A picture of who covers what in a storage, and of where a copy came from. Cells show each "
     "\"index\", \"value\" or \"position\"; file=\"map.svg\" writes an SVG.",
     "x = arange(12).view(3, 4); draw(x, x[:, 1:3])"},
    {"overlap", "overlap(a, b)", "How two tensors overlap, and what PyTorch's own check concludes.",
     "x = zeros(3, 4); overlap(x[:, 1:], x[:, :-1])"},
    {"shares_memory", "shares_memory(a, b)", "True exactly when some byte is addressed by both.",
     "x = zeros(6); shares_memory(x[::2], x[1::2])"},
    {"overlaps_itself", "overlaps_itself(x)", "True exactly when two indices address one element.",
     "overlaps_itself(arange(5).unfold(0, 3, 1))"},
    {"inspect", "inspect(filename, *, headers_only=False)",
     "The tensors, sharing and waste of a checkpoint or a model's folder.",
     R"(x = eye(2); torch.save({"x": x, "row": x[0]}, "x.pt"); inspect("x.pt"))"},
    {"help", "help(), help(name)",
     "This overview, or the page of an idea, an operation or a warning.", "help(reshape)"},
}};

constexpr std::array<HelpEntry, 8> kWarningHelp = {{
    {"overlap", "warning[overlap]",
     "A write changes elements that it also reads, or stores different values to one element. "
     "PyTorch lets it pass, with a result that depends on loop order.",
     "a = arange(6).view(2, 3); a[:, 1:] = a[:, :-1]"},
    {"lost-write", "warning[lost-write]", "A statement writes only into a copy that it then drops.",
     "x = zeros(3, 2); x[[0, 2]][:, 0] = 1"},
    {"hidden-write", "warning[hidden-write]",
     "backward uses a saved tensor that was changed where its version counter could not see.",
     "w = ones(2, requires_grad=True); loss = (w * w).sum(); w.data += 1; loss.backward()"},
    {"uninitialized", "warning[uninitialized]",
     "A computation or backward reads elements that nothing has written.", "empty(3).sum()"},
    {"repeated-index", "warning[repeated-index]",
     "t[index] += v names an element more than once, so updates are lost.",
     "t = zeros(2); t[[0, 0]] += 1"},
    {"swap", "warning[swap]", "A tuple assignment overwrites a view that it has yet to read.",
     "a = arange(2); a[0], a[1] = a[1], a[0]"},
    {"broken-tie", "warning[broken-tie]",
     "A conversion, copy or load separates two tied tensors of a module.",
     R"(m = nn.Linear(2, 2); m.twin = nn.Linear(2, 2); m.twin.weight = m.weight; m.to_empty(device="cpu"))"},
    {"shared-storage", "warning[shared-storage]",
     "save_file saves tensors that share a storage but no byte. They load as separate tensors.",
     R"(x = arange(4); save_file({"a": x[:2], "b": x[2:]}, "halves.safetensors"))"},
}};

// By OpKind.
constexpr std::array<OpKindText, 12> kOpKindTexts = {{
    {"new", "It makes a new storage."},
    {"reads", "It changes nothing."},
    {"view", "It is always an alias: the result shares the input's storage."},
    {"view or copy",
     "It shares the input's storage when it can, and else copies; why(result) says which."},
    {"copy", "It always copies into a new storage."},
    {"new", "It computes into a new storage."},
    {"in place", "It writes in place, and every alias sees the change."},
    {"in place", "It changes this tensor's layout in place, and writes no element."},
    {"setting", "It concerns a setting, and no tensor."},
    {"autograd", "It changes gradients or their bookkeeping, and none of the input's elements."},
    {"reads", "It changes no tensor. The file is replaced whole, or not at all."},
    {"new", "It loads into new storages: a write to a loaded tensor never changes the file."},
}};

bool has_in_place_form(const Op& op) { return (op.declaration.forms & kInPlace) != 0; }

std::vector<Ref<OpVariant>> all_variants() {
  std::vector<Ref<OpVariant>> all;
  for_each_variant(~Forms{0}, [&](Symbol /*name*/, Ref<OpVariant> variant) {
    all.push_back(std::move(variant));
  });
  return all;
}

void add_entry(Report& report, const HelpEntry& entry) {
  report.heading(entry.usage);
  report.line(fmt::format("  {}", entry.summary));
  report.line(fmt::format("  example: {}", entry.example));
}

std::string topic_page(const Topic& topic, Terminal terminal) {
  Report report(terminal);
  report.heading(topic.summary);
  for (const std::string_view paragraph : split_lines(topic.text)) {
    report.line("");
    report.line(paragraph);
  }
  std::string page = report.text() + '\n';
  for (const std::string_view line : split_lines(topic.example))
    page += fmt::format("  {}\n", line);
  return page;
}

// "cat" for "torch.cat".
std::string_view last_name(std::string_view topic) { return topic.substr(topic.rfind('.') + 1); }

std::vector<std::string_view> all_topics() {
  std::vector<std::string_view> topics = variant_names(~Forms{0});
  for (const HelpEntry& entry : kFunctionHelp) topics.push_back(entry.name);
  for (const HelpEntry& entry : kWarningHelp) topics.push_back(entry.name);
  for (const Topic& topic : help_topics()) topics.push_back(topic.name);
  return topics;
}

void add_op(Report& report, const Op& op, std::string_view topic,
            std::span<const Ref<OpVariant>> variants) {
  const std::vector<std::string_view> names = op.names();
  const std::string plain(std::ranges::count(names, topic) > 0 ? topic
                                                               : topic.substr(0, topic.size() - 1));
  for (const Ref<OpVariant>& variant : variants) {
    if (&variant->op() != &op || (variant->name() != plain && variant->name() != plain + '_'))
      continue;
    for (const std::string& usage : variant->usage()) report.heading(usage);
  }
  report.line(fmt::format("  {}", op.declaration.summary));
  if (has_in_place_form(op)) {
    const OpKind in_place =
        op.declaration.kind == OpKind::kView ? OpKind::kRelayouts : OpKind::kWrites;
    report.line(fmt::format("  {}: {}", plain, describe_kind(op.declaration.kind).sentence));
    report.line(fmt::format("  {}_: {}", plain, describe_kind(in_place).sentence));
  } else {
    report.line(fmt::format("  {}", describe_kind(op.declaration.kind).sentence));
  }
  if (names.size() > 1) report.line(fmt::format("  names: {}", fmt::join(names, ", ")));
  report.line(fmt::format("  example: {}", op.declaration.example));
}

}  // namespace

std::span<const HelpEntry> explorer_functions() { return kFunctionHelp; }

const OpKindText& describe_kind(OpKind kind) { return kOpKindTexts[static_cast<size_t>(kind)]; }

std::string help_overview(Terminal terminal) {
  Report report(terminal);
  report.line(
      "tensorsh runs Python with PyTorch's names in scope, and explains what shares memory with "
      "what. "
      "tril_(x, -1), x.tril_(-1) and torch.tril(x, -1) all work.");
  report.line("");
  report.heading("Ideas");
  for (const Topic& topic : help_topics())
    report.row({fmt::format("help(\"{}\")", topic.name), std::string(topic.summary)});
  report.line("");
  report.heading("Ask about tensors");
  for (const HelpEntry& entry : kFunctionHelp) {
    const std::string_view first_usage = entry.usage.substr(0, entry.usage.find(')') + 1);
    report.row({std::string(first_usage), std::string(entry.summary)});
  }
  report.line("");
  report.heading("Warnings, which --strict turns into errors");
  for (const HelpEntry& warning : kWarningHelp)
    report.row({std::string(warning.name), std::string(warning.summary)});
  report.line("");
  report.heading("Operations; help(\"name\") tells more");
  report.line("  A name with (_) also has an in-place form, as tril has tril_.");
  const auto& ops = op_table().ops();
  for (auto op = ops.begin(); op != ops.end();) {
    const std::string_view family = op->family;
    std::vector<std::string> names;
    for (; op != ops.end() && op->family == family; ++op) {
      std::string name =
          fmt::format("{}{}", op->names().front(), has_in_place_form(*op) ? "(_)" : "");
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
    report.line(fmt::format("  {}", family));
    report.line(fmt::format("    {}", fmt::join(names, " ")));
  }
  return report.text();
}

std::string help_on(std::string_view topic, Terminal terminal) {
  topic = last_name(topic);
  for (const Topic& idea : help_topics()) {
    if (idea.name == topic) return topic_page(idea, terminal);
  }
  Report report(terminal);
  for (const std::span<const HelpEntry> entries :
       {std::span<const HelpEntry>(kFunctionHelp), std::span<const HelpEntry>(kWarningHelp)}) {
    for (const HelpEntry& entry : entries) {
      if (entry.name == topic || entry.usage == topic) add_entry(report, entry);
    }
  }
  const std::vector<Ref<OpVariant>> variants = all_variants();
  std::vector<const Op*> shown;
  for (const Ref<OpVariant>& variant : variants) {
    if (variant->name() != topic || std::ranges::count(shown, &variant->op()) > 0) continue;
    shown.push_back(&variant->op());
    add_op(report, variant->op(), topic, variants);
  }
  if (std::string text = report.text(); !text.empty()) return text;
  const std::string reason = why_left_out_of_torch(topic);
  throw ValueError("there is no help on '{}'{}\n{}", shown_name(topic),
                   reason.empty() ? suggest(topic, all_topics()) : "",
                   reason.empty()
                       ? "help() lists the operations, the explorer's functions and the warnings"
                       : reason);
}

bool has_help_on(std::string_view topic) {
  return std::ranges::count(all_topics(), last_name(topic)) > 0;
}

std::string help_on_callable(const Value& callable, Terminal terminal) {
  const Callable& function = callable.as<Callable>();
  const Value docstring = find_attribute(callable, Symbol("__doc__"));  // Only a script's have one.
  if (!docstring.present() && has_help_on(function.name()))
    return help_on(function.name(), terminal);
  std::vector<std::string_view> parameters = function.keywords();
  std::erase(parameters, "self");
  Report report(terminal);
  report.heading(escape_controls(function.qualname()));
  if (!parameters.empty()) report.line(fmt::format("  keywords: {}", fmt::join(parameters, ", ")));
  if (docstring.is(Kind::kStr)) {
    for (const std::string_view line : split_lines(trim(docstring.as<Str>().text())))
      report.line("  " + escape_controls(unindented(line)));
  } else if (parameters.empty()) {
    report.line("  It has no docstring.");
  }
  return report.text();
}

}  // namespace tsh::interp
