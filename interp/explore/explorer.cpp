#include "interp/explore/explorer.h"

#include <algorithm>
#include <cstdio>
#include <optional>

#include "interp/explore/draw.h"
#include "interp/explore/help.h"
#include "interp/explore/trace.h"
#include "interp/library/torch/convert.h"
#include "interp/system/files.h"
#include "interp/values/dict.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

constexpr int kQuoteWidth = 60;

Quote quote(Site site) { return {locate(site).line, shown_code(site, kQuoteWidth)}; }

Value print(const std::string& report) {
  std::fwrite(report.data(), 1, report.size(), stdout);
  return Value::none();
}

// A call of one of the explorer's functions, which knows its arguments by the script's own words.
class Question {
 public:
  Question(std::string_view function, const Scope& scope)
      : function_(function), scope_(scope), sites_(scope.interpreter.argument_sites(function)) {}

  const Scope& scope() const { return scope_; }

  [[noreturn]] void refuse(std::string_view wanted, const Value& given) const {
    const Tool& tool = *std::ranges::find(explorer_tools(), function_, &Tool::name);
    throw TypeError("{}() needs {}, but got {}\ncall it as {}\nfor example: {}", function_, wanted,
                    given.present() ? type_name(given) : "none", tool.usage, tool.example);
  }

  Tensor tensor(const Value& value) const {
    if (!is_tensor(value)) refuse("a tensor", value);
    return as_tensor(value);
  }

  Named named(const Value& value, size_t position) const {
    return {label(value, position), tensor(value)};
  }

  // A tensor, or those inside a list, tuple or dict.
  std::vector<Named> all_named(const Value& value, size_t position) const {
    if (!is_tensor(value) && !sequence_items(value) && !value.is(Kind::kDict))
      refuse("a tensor, or a list or dict of them", value);
    // The items of a literal are best known by their keys alone.
    const std::string name = label(value, position);
    return NameSearch().inside(!is_tensor(value) && name.find_first_of("[({") == 0 ? "" : name,
                               value);
  }

 private:
  std::string label(const Value& value, size_t position) const {
    if (position < sites_.size()) return std::string(text_of(sites_[position]));
    if (is_tensor(value)) {
      const NameSearch search = {[&](const Tensor& other) { return other.is(as_tensor(value)); },
                                 1};
      if (const auto found = search.in_scope(scope_.interpreter); !found.empty())
        return found[0].name;
    }
    return fmt::format("argument {}", position + 1);
  }

  std::string_view function_;
  Scope scope_;
  std::vector<SourceRange> sites_;  // Of the positional arguments.
};

Value ask_aliases(const Question& question, const Bound& args) {
  const Scope& scope = question.scope();
  if (!args[0].present())
    return print(report_aliases(NameSearch().in_scope(scope.interpreter), true, scope));
  if (!is_tensor(args[0]))
    return print(report_aliases(question.all_named(args[0], 0), false, scope));
  const Named subject = question.named(args[0], 0);
  std::vector<Named> found = NameSearch{[&](const Tensor& other) {
                               return other.shares_storage(subject.tensor);
                             }}.in_scope(scope.interpreter);
  if (std::ranges::none_of(found,
                           [&](const Named& other) { return other.tensor.is(subject.tensor); }))
    found.push_back(subject);
  return print(report_aliases(found, true, scope));
}

Value ask_draw(const Question& question, const Bound& args) {
  std::vector<Named> tensors;
  for (size_t i = 0; i < args.rest.positional.size(); ++i) {
    std::ranges::move(question.all_named(args.rest.positional[i], i), std::back_inserter(tensors));
  }
  if (tensors.empty()) question.refuse("at least one tensor", {});
  if (args[0].is_none()) return print(draw_in_terminal(tensors, question.scope().terminal));
  if (!args[0].is(Kind::kStr)) question.refuse("a str for file=", args[0]);
  const std::string& path = args[0].as<Str>().text();
  if (!path.ends_with(".svg") && !path.ends_with(".SVG"))
    throw ValueError("draw writes SVG, so the file's name must end in .svg, unlike {}",
                     repr(args[0]));
  write_file_atomically(path, draw_as_svg(tensors));
  return print(fmt::format("wrote {}\n", escape_controls(path)));
}

Value ask_shares_memory(const Question& question, const Bound& args) {
  const Tensor a = question.tensor(args[0]);
  const Tensor b = question.tensor(args[1]);
  return Value::boolean(a.shares_storage(b) && decided(find_overlap(a.footprint(), b.footprint())));
}

Value ask_help(const Question& question, const Bound& args) {
  const Terminal terminal = question.scope().terminal;
  if (!args[0].present() || args[0].try_as<Module>() != nullptr)
    return print(help_overview(terminal));
  if (args[0].is(Kind::kCallable)) return print(help_on(args[0].as<Callable>().name(), terminal));
  if (!args[0].is(Kind::kStr)) question.refuse("an operation or its name", args[0]);
  return print(help_on(args[0].as<Str>().text(), terminal));
}

struct Function {
  std::string_view name;
  std::string_view signature;
  Value (*answer)(const Question&, const Bound&);
};

constexpr std::array<Function, 9> kFunctions = {{
    {"info", "x",
     [](const Question& q, const Bound& args) {
       return print(report_info(q.named(args[0], 0), q.scope()));
     }},
    {"why", "x",
     [](const Question& q, const Bound& args) {
       return print(report_why(q.named(args[0], 0), q.scope()));
     }},
    {"writes", "x",
     [](const Question& q, const Bound& args) {
       return print(report_writes(q.named(args[0], 0), q.scope()));
     }},
    {"overlap", "a, b",
     [](const Question& q, const Bound& args) {
       return print(report_overlap(q.named(args[0], 0), q.named(args[1], 1), q.scope()));
     }},
    {"overlaps_itself", "x",
     [](const Question& q, const Bound& args) {
       return Value::boolean(decided(find_self_overlap(q.tensor(args[0]).footprint())));
     }},
    {"shares_memory", "a, b", ask_shares_memory},
    {"aliases", "x=", ask_aliases},
    {"draw", "*tensors, file=None", ask_draw},
    {"help", "name=", ask_help},
}};

}  // namespace

class Explorer::State {
 public:
  State(const Interpreter& interpreter, std::function<Terminal()> terminal)
      : interpreter_(interpreter), terminal_(std::move(terminal)) {}

  Scope scope() const { return {interpreter_, terminal_()}; }

  std::optional<Trace> trace;

 private:
  const Interpreter& interpreter_;
  std::function<Terminal()> terminal_;
};

Explorer::Explorer(Library& library, const Interpreter& interpreter,
                   std::function<Terminal()> terminal)
    : state_(std::make_unique<State>(interpreter, std::move(terminal))) {
  quote_site = quote;
  describe_route = [&interpreter](const Step& step, Site site) {
    return StepOwners(NameSearch().in_scope(interpreter)).route_of(step, site);
  };
  for (const Function& function : kFunctions) {
    library.define(function.name, make_native(function.name, function.signature,
                                              [&function, state = state_.get()](const Bound& args) {
                                                return function.answer(
                                                    Question(function.name, state->scope()), args);
                                              }));
  }
}

Explorer::~Explorer() { describe_route = nullptr; }

std::string Explorer::echo(const Value& value) { return echo_value(value, state_->scope()); }

std::string Explorer::summarise(const Value& value) { return summarise_value(value); }

void Explorer::start_statement(bool traced) {
  if (traced) state_->trace.emplace(state_->scope().interpreter);
}

std::string Explorer::finish_statement(SourceRange statement, const Value& value) {
  if (!state_->trace) return "";
  std::string text = state_->trace->finish(statement, value, state_->scope().terminal);
  state_->trace.reset();
  return text;
}

std::string Explorer::help() { return help_overview(state_->scope().terminal); }

}  // namespace tsh::interp
