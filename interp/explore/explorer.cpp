#include "interp/explore/explorer.h"

#include <algorithm>
#include <cstdio>

#include "interp/explore/checkpoint_report.h"
#include "interp/explore/copies.h"
#include "interp/explore/help.h"
#include "interp/explore/memory.h"
#include "interp/explore/reports.h"
#include "interp/explore/trace.h"
#include "interp/library/torch/convert.h"
#include "interp/system/files.h"
#include "interp/values/unicode.h"

namespace tsh::interp {
namespace {

constexpr int kQuoteWidth = 60;
constexpr size_t kMaxReports = 10;

Quote quote(Site site) { return {shown_line(site), shown_code(site, kQuoteWidth)}; }

// A call of one of the explorer's functions. It names each argument by its source text.
class ExplorerCall {
 public:
  ExplorerCall(std::string_view function, const Scope& scope, const Explorer& explorer)
      : function_(function),
        scope_(scope),
        explorer_(explorer),
        sites_(scope.interpreter.argument_sites(function)) {}

  const Scope& scope() const { return scope_; }
  const CopyLedger& copies() const { return explorer_.copies(); }

  Value print(const std::string& report) const {
    explorer_.output(report);
    return Value::none();
  }

  Value page(const std::string& help) const {
    (explorer_.page ? explorer_.page : explorer_.output)(help);
    return Value::none();
  }

  [[noreturn]] void refuse(std::string_view wanted, const Value& given) const {
    const HelpEntry& entry = *std::ranges::find(explorer_functions(), function_, &HelpEntry::name);
    throw TypeError("{}() needs {}, but got {}\nhelp: call it as {}\nfor example: {}", function_,
                    wanted, given.present() ? type_name(given) : "none", entry.usage,
                    entry.example);
  }

  Tensor tensor(const Value& value) const {
    if (!is_explorable(value)) refuse("a tensor or an array", value);
    return *explored_tensor(value);
  }

  Named named(const Value& value, size_t position) const {
    return {label(value, position), tensor(value)};
  }

  std::vector<Named> parts(const Value& value, size_t position) const {
    return strided_parts(named(value, position));
  }

  // A tensor, or those inside a container or an object.
  std::vector<Named> all_named(const Value& value, size_t position) const {
    if (!is_explorable(value) && !may_hold_tensors(value))
      refuse("a tensor, or a model, list or dict of them", value);
    // The items of a literal, or of a call's result, are best known by their keys alone.
    const std::string name = label(value, position);
    const bool is_nameless = name.find_first_of("[({") == 0 || name.ends_with(')');
    return NameSearch().inside(!is_explorable(value) && is_nameless ? "" : name, value);
  }

 private:
  std::string label(const Value& value, size_t position) const {
    if (position < sites_.size()) return std::string(text_of(sites_[position]));
    if (is_explorable(value)) {
      const NameSearch search = {[&](const Tensor& other) { return other.is(tensor(value)); }, 1};
      if (const auto found = search.in_scope(scope_.interpreter); !found.empty())
        return found[0].name;
    } else if (value.is_object()) {
      for (const auto& [name, held] : scope_.interpreter.globals()) {
        if (held.is_object() && held.counted() == value.counted()) return std::string(name.text());
      }
    }
    return fmt::format("argument {}", position + 1);
  }

  std::string_view function_;
  Scope scope_;
  const Explorer& explorer_;
  std::vector<SourceRange> sites_;  // Of the positional arguments.
};

Value ask_aliases(const ExplorerCall& call, const Bound& args) {
  const Scope& scope = call.scope();
  if (!args[0].present())
    return call.print(report_aliases(NameSearch().in_scope(scope.interpreter), true, scope));
  if (!is_explorable(args[0]) || !args.rest.positional.empty()) {
    std::vector<Named> all = call.all_named(args[0], 0);
    for (size_t position = 1; const Value& other : args.rest.positional)
      std::ranges::move(call.all_named(other, position++), std::back_inserter(all));
    return call.print(report_aliases(std::move(all), false, scope));
  }
  const std::vector<Named> parts = call.parts(args[0], 0);
  const auto is_near = [&](const Tensor& other) {
    return std::ranges::any_of(
        parts, [&](const Named& part) { return other.shares_storage(part.tensor); });
  };
  std::vector<Named> found = NameSearch{is_near}.in_scope(scope.interpreter);
  for (const Named& part : parts) {
    const auto is_it = [&](const Named& other) {
      return is_same_tensor(other.tensor, part.tensor) || other.name == part.name;
    };
    if (std::ranges::none_of(found, is_it)) found.push_back(part);
  }
  // The argument and `parts` refer to the tensor too.
  const std::array<const RefCounted*, 2> borrowed = {args[0].counted(), args[0].counted()};
  return call.print(report_aliases(found, true, scope, borrowed));
}

Value ask_draw(const ExplorerCall& call, const Bound& args) {
  std::vector<Named> tensors;
  for (size_t i = 0; i < args.rest.positional.size(); ++i) {
    std::ranges::move(call.all_named(args.rest.positional[i], i), std::back_inserter(tensors));
  }
  if (tensors.empty()) call.refuse("at least one tensor", {});
  if (args[1].present() && !args[1].is(Kind::kStr)) call.refuse("a str for labels=", args[1]);
  const auto labels = args[1].present() ? labels_named(args[1].as<Str>().text()) : Labels::kIndex;
  if (!labels) {
    throw ValueError(
        "draw cannot label cells with {}\nhelp: pass labels=\"index\", labels=\"value\" or "
        "labels=\"position\"",
        repr(args[1]));
  }
  if (args[0].is_none())
    return call.print(draw_in_terminal(tensors, call.scope().terminal, *labels));
  if (!args[0].is(Kind::kStr)) call.refuse("a str for file=", args[0]);
  const std::string& path = args[0].as<Str>().text();
  if (!path.ends_with(".svg") && !path.ends_with(".SVG"))
    throw ValueError("draw writes SVG, so the file's name must end in .svg, unlike {}",
                     repr(args[0]));
  write_file_atomically(path, draw_as_svg(tensors, *labels));
  return call.print(fmt::format("wrote {}\n", escape_controls(path)));
}

// The parts of two tensors that lie in one storage; or if none do, every pair of parts.
std::vector<std::pair<Named, Named>> pairs_to_compare(const ExplorerCall& call, const Bound& args) {
  std::vector<std::pair<Named, Named>> pairs;
  for (const Named& a : call.parts(args[0], 0)) {
    for (const Named& b : call.parts(args[1], 1)) pairs.emplace_back(a, b);
  }
  const auto is_apart = [](const auto& pair) {
    return !pair.first.tensor.shares_storage(pair.second.tensor);
  };
  if (!std::ranges::all_of(pairs, is_apart)) std::erase_if(pairs, is_apart);
  return pairs;
}

Value ask_shares_memory(const ExplorerCall& call, const Bound& args) {
  return Value::boolean(std::ranges::any_of(pairs_to_compare(call, args), [](const auto& pair) {
    const Tensor& a = pair.first.tensor;
    const Tensor& b = pair.second.tensor;
    return a.shares_storage(b) && is_overlapping(find_overlap(a.footprint(), b.footprint()));
  }));
}

Value ask_overlap(const ExplorerCall& call, const Bound& args) {
  std::string text;
  for (const auto& [a, b] : pairs_to_compare(call, args))
    text += report_overlap(a, b, call.scope());
  return call.print(text);
}

Value ask_overlaps_itself(const ExplorerCall& call, const Bound& args) {
  return Value::boolean(
      std::ranges::any_of(strided_parts({"", call.tensor(args[0])}), [](const Named& part) {
        return is_overlapping(find_self_overlap(part.tensor.footprint()));
      }));
}

template <std::string (*Report)(const Named&, const Scope&)>
Value ask_of_each(const ExplorerCall& call, const Bound& args) {
  std::vector<Named> subjects;
  const auto add = [&](const Value& value, size_t position) {
    std::ranges::move(
        is_explorable(value) ? call.parts(value, position) : call.all_named(value, position),
        std::back_inserter(subjects));
  };
  add(args[0], 0);
  for (size_t i = 0; i < args.rest.positional.size(); ++i) add(args.rest.positional[i], i + 1);
  if (subjects.empty()) call.refuse("at least one tensor", {});

  std::string text;
  for (const Named& subject : std::span(subjects).first(std::min(subjects.size(), kMaxReports)))
    text += Report(subject, call.scope());
  if (subjects.size() > kMaxReports) {
    text +=
        fmt::format("and {} more\nhelp: ask about those by name\n", subjects.size() - kMaxReports);
  }
  return call.print(text);
}

Value ask_copies(const ExplorerCall& call, const Bound& /*args*/) {
  return call.print(report_copies(call.copies(), call.scope().terminal));
}

Value ask_memory(const ExplorerCall& call, const Bound& /*args*/) {
  const Scope& scope = call.scope();
  return call.print(
      report_memory(survey_memory(scope.interpreter.all_variables()), scope.terminal));
}

Value ask_inspect(const ExplorerCall& call, const Bound& args) {
  if (!args[0].is(Kind::kStr)) call.refuse("a file's name", args[0]);
  const std::string& path = args[0].as<Str>().text();
  const io::Depth depth = truthy(args[1]) ? io::Depth::kHeadersOnly : io::Depth::kDuplicatesToo;
  return call.print(
      checkpoint_report(path, io::survey_checkpoint(path, depth), call.scope().terminal));
}

Value ask_help(const ExplorerCall& call, const Bound& args) {
  const Terminal terminal = call.scope().terminal;
  if (!args[0].present() || args[0].try_as<Module>() != nullptr)
    return call.page(help_overview(terminal));
  if (args[0].is(Kind::kCallable)) return call.page(help_on_callable(args[0], terminal));
  if (!args[0].is(Kind::kStr)) call.refuse("an operation or its name", args[0]);
  return call.page(help_on(args[0].as<Str>().text(), terminal));
}

struct Function {
  std::string_view name;
  std::string_view signature;
  Value (*answer)(const ExplorerCall&, const Bound&);
};

constexpr std::array<Function, 12> kFunctions = {{
    {"info", "x",
     [](const ExplorerCall& q, const Bound& args) {
       return q.print(report_info(q.named(args[0], 0), q.scope()));
     }},
    {"why", "x, *others", ask_of_each<report_why>},
    {"writes", "x, *others", ask_of_each<report_writes>},
    {"overlap", "a, b", ask_overlap},
    {"overlaps_itself", "x", ask_overlaps_itself},
    {"shares_memory", "a, b", ask_shares_memory},
    {"aliases", "x=, *others", ask_aliases},
    {"copies", "", ask_copies},
    {"memory", "", ask_memory},
    {"draw", "*tensors, file=None, labels=", ask_draw},
    {"inspect", "filename, *, headers_only=False", ask_inspect},
    {"help", "name=", ask_help},
}};

}  // namespace

Explorer::Explorer(Library& library, Interpreter& interpreter, std::function<Terminal()> terminal)
    : output([](std::string_view report) { std::fwrite(report.data(), 1, report.size(), stdout); }),
      interpreter_(interpreter),
      terminal_(std::move(terminal)),
      copies_(std::make_unique<CopyLedger>()) {
  context.on_hidden_copy = [this](const HiddenCopy& copy) {
    copies_->add(copy);
    if (trace_) trace_->observe(copy);
  };
  context.on_regrowth = [this](const Step& step) { copies_->add_regrowth(step); };
  context.quote_site = quote;
  context.describe_route = [&interpreter](const Step& step, Site site) {
    // A tensor is known by the first of its names, so those that the line mentions go first.
    std::vector<Named> names = NameSearch().in_scope(interpreter);
    std::ranges::stable_partition(names,
                                  [&](const Named& named) { return mentions(site, named.name); });
    return StepOwners(names).route_of(step, site);
  };
  context.name_in_code = [&interpreter](const Step& step, Site site) {
    const NameSearch owning = {
        [&](const Tensor& tensor) { return owns_step(tensor.provenance(), step); }};
    std::vector<Named> names = owning.in_scope(interpreter);
    std::erase_if(names, [&](const Named& named) { return !mentions(site, named.name); });
    return StepOwners(names).name_of(step);
  };
  context.name_attribute = [&interpreter](const Step& step) {
    return name_as_attribute(step, interpreter);
  };
  for (const Function& function : kFunctions) {
    library.define(
        function.name,
        make_native(function.name, function.signature, [&function, this](const Bound& args) {
          return function.answer(ExplorerCall(function.name, {interpreter_, terminal_()}, *this),
                                 args);
        }));
  }
}

Explorer::~Explorer() {
  context.on_hidden_copy = nullptr;
  context.on_regrowth = nullptr;
  context.describe_route = nullptr;
  context.name_in_code = nullptr;
  context.name_attribute = nullptr;
}

std::string Explorer::echo(const Value& value) {
  return echo_value(value, {interpreter_, terminal_()});
}

std::string Explorer::summarise(const Value& value) { return summarise_value(value); }

void Explorer::start_statement(bool traced) {
  trace_.reset();
  if (!traced) return names_.reset();
  if (!names_) names_ = std::make_unique<NameIndex>(interpreter_);
  trace_ = std::make_unique<Trace>(*names_);
}

std::string Explorer::finish_statement(SourceRange statement, const Value& value) {
  if (!trace_) return "";
  std::string text = trace_->finish(statement, value, terminal_());
  trace_.reset();
  return text;
}

std::string Explorer::help() { return help_overview(terminal_()); }

std::string Explorer::help_about(std::string_view subject, const Value& value) {
  const Terminal terminal = terminal_();
  if (value.is(Kind::kCallable)) return help_on_callable(value, terminal);
  const bool is_property = subject.find('.') != std::string_view::npos && has_help_on(subject);
  if (!value.present() || is_property) return help_on(subject, terminal);
  if (value.try_as<Module>() != nullptr) return help();
  if (is_explorable(value))
    return report_info({std::string(subject), *explored_tensor(value)}, {interpreter_, terminal});
  return fmt::format("{} is {}\n{}", escape_controls(subject),
                     escape_controls(describe_type(value)),
                     help_on_callable(Value(type_of(value)), terminal));
}

}  // namespace tsh::interp
