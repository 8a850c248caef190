#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "interp/eval/script_module.h"
#include "interp/syntax/source.h"
#include "interp/syntax/symbol.h"
#include "interp/values/value.h"

namespace tsh::interp {

class Exception;
class Interpreter;

// The names and modules that a script has without defining them.
class Environment {
 public:
  virtual ~Environment() = default;

  // Absent if there is none. The answer for a name never changes, so it may be cached.
  virtual Value find_builtin(Symbol name) = 0;
  virtual std::vector<std::string_view> builtin_names() = 0;
  // For an undefined name. why_left_out is empty unless Python or PyTorch has it, which makes it a
  // missing feature. explain_missing is a hint about any other undefined name, or empty.
  virtual std::string why_left_out(Symbol /*name*/) { return {}; }
  virtual std::string explain_missing(Symbol name) = 0;
  // The module of a dotted name, whose parent exists. Throws MissingFeature for one that is left
  // out, and otherwise ModuleNotFoundError.
  virtual ModuleSpec find_module(std::string_view name) = 0;
  virtual bool has_module(std::string_view /*name*/) { return false; }

  Interpreter* interpreter = nullptr;  // The one that it serves.
};

// Told of each statement that stands at the top level of a source, outside every block.
class StatementObserver {
 public:
  virtual ~StatementObserver() = default;

  virtual void starting(SourceRange statement) = 0;
  // Only after success. `value` is absent unless it was an expression statement.
  virtual void finished(SourceRange statement, const Value& value) = 0;
  // A statement of a transcript failed, as it did there. The run goes on with the next entry.
  virtual void failed_as_recorded(const Exception& /*exception*/) {}
  // Before the first statement: something that is or may be code will not be run.
  virtual void skipping(const Skipped& /*skipped*/) {}
};

struct Variable {
  Symbol name;
  Value value;
};

// Runs sources, one after another, against one set of global variables. It stays on the thread that
// made it. A function or generator of a script's may be dropped after it ends, but not used.
class Interpreter {
 public:
  explicit Interpreter(Environment& environment);
  ~Interpreter();

  // The latest that is still alive, for a library function that all of them share.
  static Interpreter& innermost();

  // Parses all of `source` and then runs it. Throws nothing but Raised, a syntax error included.
  void run(const Source& source, StatementObserver& observer);

  Value import_module(std::string_view name);
  // Shows a note at the current site, as for skipped code. `text` must outlive the call.
  void note(std::string_view text);
  // What else the running source uses that tensorsh leaves out, as far as its text shows.
  std::vector<SourceRange> find_missing_features(const Source& source);

  // The bound globals, in the order in which their names first appeared.
  std::vector<Variable> globals() const;
  // Those, and then the locals of every running call.
  std::vector<Variable> all_variables() const;
  // The variables in scope where the script now stands, locals first, until `visit` returns false.
  // An unbound global comes with an absent value, so that a caller can bound the work.
  void visit_variables(const std::function<bool(Symbol, const Value&)>& visit) const;
  // The source ranges of the positional arguments of the running builtin `function`. Empty unless
  // the script called it by that name and without unpacking.
  std::vector<SourceRange> argument_sites(std::string_view function) const;
  Value find_global(Symbol name) const;  // Absent if unbound.
  void set_global(Symbol name, Value value);

  // Each global keeps one slot, from 0 up, whether it is bound or not.
  uint32_t global_count() const;
  std::pair<Symbol, const Value&> global_in(uint32_t slot) const;
  // The slots that were read, set or deleted since the last call.
  std::vector<uint32_t> take_used_globals();

 private:
  std::unique_ptr<Machine> machine_;
};

}  // namespace tsh::interp
