#pragma once

// The syntax tree. The parser fills in all but the members marked "resolved", which the resolver
// sets before the tree runs.
//
// Left-associative chains are lists, not nested nodes, and a Program owns all its nodes side by
// side. So the tree is no deeper than the source is nested, and is freed without recursion.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interp/syntax/operators.h"
#include "interp/syntax/source.h"
#include "interp/syntax/symbol.h"

namespace tsh::interp::ast {

enum class ExprKind : uint8_t {
  kLiteral,
  kOversizedInteger,
  kName,
  kFormattedString,
  kDisplay,
  kDictDisplay,
  kComprehension,
  kGenerator,
  kStarred,
  kSlice,
  kUnary,
  kNot,
  kArithmetic,
  kLogical,
  kComparison,
  kConditional,
  kFunction,
  kClass,
  kNamed,
  kPostfix,
};

enum class StmtKind : uint8_t {
  kExpression,
  kAssign,
  kAugmentedAssign,
  kDelete,
  kIf,
  kWhile,
  kFor,
  kBreak,
  kContinue,
  kPass,
  kReturn,
  kYield,
  kDeclaration,
  kTry,
  kRaise,
  kAssert,
  kWith,
  kImport,
};

struct Node {
  virtual ~Node() = default;

  SourceRange range;
};

template <typename Kind>
struct NodeIn : Node {
  // Unchecked: the caller has tested `kind`.
  template <typename T>
  T& as() {
    return static_cast<T&>(*this);
  }
  template <typename T>
  const T& as() const {
    return static_cast<const T&>(*this);
  }

  Kind kind{};
};

using Expr = NodeIn<ExprKind>;
using Stmt = NodeIn<StmtKind>;
using Block = std::vector<Stmt*>;

template <auto Kind>
struct NodeOf : NodeIn<decltype(Kind)> {
  NodeOf() { this->kind = Kind; }
};

struct ImportItem;

// The variables of one running function, class body, generator or program. Filled in by the
// resolver.
struct FrameLayout {
  // A variable of the enclosing frame, and the slot of this one that shares its cell.
  struct Capture {
    uint32_t outer_slot;
    uint32_t slot;
  };

  std::vector<Symbol> slot_names;  // Parameters come first, in the order of Function::parameters.
  std::vector<Capture> captures;
  std::vector<const ImportItem*> imports;  // Those that bind its variables.
  uint32_t module = 0;                     // Whose globals it has.
  bool is_class = false;
  bool is_library = false;  // Part of tensorsh, whose lines the user is never shown.
};

// Expressions

struct Literal : NodeOf<ExprKind::kLiteral> {
  struct None {};
  struct Ellipsis {};
  struct Bytes {
    std::string bytes;
  };
  struct Imaginary {
    double factor;
  };
  using Constant =
      std::variant<None, Ellipsis, bool, int64_t, double, Imaginary, std::string, Bytes>;

  Constant value;
  uint32_t slot = 0;  // Resolved: where the evaluator keeps the value.
};

// An integer literal past 64 bits. Like any other overflow, it is an error when it is evaluated.
struct OversizedInteger : NodeOf<ExprKind::kOversizedInteger> {
  bool fits_if_negated = false;
};

struct Name : NodeOf<ExprKind::kName> {
  enum class Storage : uint8_t { kGlobal, kLocal, kCell };

  Symbol symbol;
  Storage storage = Storage::kGlobal;  // Resolved.
  uint32_t slot = 0;                   // Resolved.
};

struct FormattedString : NodeOf<ExprKind::kFormattedString> {
  struct Field {
    std::string text_before;
    Expr* value = nullptr;
    char conversion = '\0';  // Or 'r', 's' or 'a'.
    FormattedString* spec = nullptr;
  };

  std::vector<Field> fields;
  std::string text_after;
};

enum class Container : uint8_t { kTuple, kList, kSet, kDict };

// `(a, b)`, `[a, b]` or `{a, b}`. The first two are also targets.
struct Display : NodeOf<ExprKind::kDisplay> {
  Container container = Container::kTuple;
  std::vector<Expr*> items;
  std::optional<size_t> first_star;
};

struct DictDisplay : NodeOf<ExprKind::kDictDisplay> {
  struct Entry {
    Expr* key;  // Null for `**value`.
    Expr* value;
  };

  std::vector<Entry> entries;
};

// `for target in iterable if condition if condition`.
struct Clause {
  Expr* target = nullptr;
  Expr* iterable = nullptr;
  std::vector<Expr*> conditions;
};

// Runs inline in the enclosing frame, as in Python 3.12, but its variables have their own slots.
struct Comprehension : NodeOf<ExprKind::kComprehension> {
  Container container = Container::kList;
  Expr* key = nullptr;  // Of a dict only.
  Expr* element = nullptr;
  std::vector<Clause> clauses;
  std::vector<uint32_t> slots;  // Resolved.
};

struct Generator : NodeOf<ExprKind::kGenerator> {
  Expr* element = nullptr;
  std::vector<Clause> clauses;
  FrameLayout layout;
};

// Only in a Display or among positional arguments.
struct Starred : NodeOf<ExprKind::kStarred> {
  Expr* operand = nullptr;
};

struct Slice : NodeOf<ExprKind::kSlice> {
  Expr* start = nullptr;  // Each is null where omitted.
  Expr* stop = nullptr;
  Expr* step = nullptr;
};

struct Unary : NodeOf<ExprKind::kUnary> {
  UnaryOp op = UnaryOp::kMinus;
  Expr* operand = nullptr;
};

struct Not : NodeOf<ExprKind::kNot> {
  Expr* operand = nullptr;
};

// Each step takes the result so far as its left operand: `a * b + c` is a, then * b, then + c.
struct Arithmetic : NodeOf<ExprKind::kArithmetic> {
  struct Step {
    BinaryOp op;
    Expr* operand;
    SourceRange range;  // From the start of the chain.
  };

  Expr* first = nullptr;
  std::vector<Step> steps;
};

struct Logical : NodeOf<ExprKind::kLogical> {
  bool is_or = false;
  std::vector<Expr*> operands;
};

struct Comparison : NodeOf<ExprKind::kComparison> {
  enum class Test : uint8_t { kCompare, kIs, kIsNot, kIn, kNotIn };
  struct Step {
    Test test;
    CompareOp op;  // For kCompare.
    Expr* operand;
    SourceRange range;  // From the operand before.
  };

  Expr* first = nullptr;
  std::vector<Step> steps;
};

struct Conditional : NodeOf<ExprKind::kConditional> {
  Expr* condition = nullptr;
  Expr* if_true = nullptr;
  Expr* if_false = nullptr;
};

// A lambda, or the value that a `def` assigns to its name.
struct Function : NodeOf<ExprKind::kFunction> {
  struct Parameter {
    Name* name;
    Expr* default_value;  // May be null.
  };

  size_t named_count() const {
    return parameters.size() - (has_var_positional ? 1 : 0) - (has_var_keyword ? 1 : 0);
  }

  Symbol name;
  Symbol qualname;
  bool is_generator = false;
  bool is_library_method = false;  // Resolved: a public one, which explanations name.
  // Positional-only, other positional, keyword-only, and then *args and **kwargs if it has them.
  std::vector<Parameter> parameters;
  size_t positional_only_count = 0;
  size_t positional_count = 0;  // Includes the positional-only parameters.
  bool has_var_positional = false;
  bool has_var_keyword = false;
  Block body;
  FrameLayout layout;
};

// `.name`, `[index]`, `(arguments)` or `.name(arguments)`.
struct Suffix {
  enum class Kind : uint8_t { kAttribute, kSubscript, kCall, kMethodCall };

  Kind kind = Kind::kAttribute;
  bool has_unpacking = false;  // Whether an argument has * or **.
  SourceRange range;           // From the start of the chain.
  Symbol name;
  SourceRange name_range;
  Expr* index = nullptr;
  std::vector<Expr*> arguments;  // The positional ones, then one for each keyword.
  std::vector<Symbol> keywords;  // The empty name stands for `**`.
};

struct Postfix : NodeOf<ExprKind::kPostfix> {
  Expr* first = nullptr;
  std::vector<Suffix> suffixes;
};

// The value that a `class` statement assigns to its name.
struct Class : NodeOf<ExprKind::kClass> {
  struct Annotation {
    Symbol name;
    SourceRange range;  // It is never evaluated.
  };

  Symbol qualname;
  Suffix bases;  // A call's arguments.
  Block body;
  std::vector<Annotation> annotations;
  FrameLayout layout;
  std::vector<uint32_t> member_slots;  // Resolved.
  std::optional<uint32_t> class_slot;  // Resolved: the cell of __class__, if a method uses that.
};

// `target := value`.
struct Named : NodeOf<ExprKind::kNamed> {
  Name* target = nullptr;
  Expr* value = nullptr;
};

// Statements

struct Expression : NodeOf<StmtKind::kExpression> {
  Expr* value = nullptr;
};

// A target is a Name, a Postfix that ends in an attribute or a subscript, or a Display of targets.
struct Assign : NodeOf<StmtKind::kAssign> {
  bool has_one_plain_target() const {
    return targets.size() == 1 && targets[0]->kind != ExprKind::kDisplay;
  }

  std::vector<Expr*> targets;
  Expr* value = nullptr;
};

struct AugmentedAssign : NodeOf<StmtKind::kAugmentedAssign> {
  Expr* target = nullptr;
  BinaryOp op = BinaryOp::kAdd;
  Expr* value = nullptr;
};

struct Delete : NodeOf<StmtKind::kDelete> {
  Expr* target = nullptr;
};

struct If : NodeOf<StmtKind::kIf> {
  struct Branch {
    Expr* condition;
    Block body;
  };

  std::vector<Branch> branches;
  Block orelse;
};

struct While : NodeOf<StmtKind::kWhile> {
  Expr* condition = nullptr;
  Block body;
  Block orelse;
};

struct For : NodeOf<StmtKind::kFor> {
  Expr* target = nullptr;
  Expr* iterable = nullptr;
  Block body;
  Block orelse;
};

using Break = NodeOf<StmtKind::kBreak>;
using Continue = NodeOf<StmtKind::kContinue>;
using Pass = NodeOf<StmtKind::kPass>;

struct Return : NodeOf<StmtKind::kReturn> {
  Expr* value = nullptr;  // May be null.
};

// `yield value`, alone or as the right side of an assignment. A generator resumes by statement, so
// it can stand nowhere else.
struct Yield : NodeOf<StmtKind::kYield> {
  std::vector<Expr*> targets;
  Expr* value = nullptr;   // May be null.
  bool delegates = false;  // `yield from`.
};

// `global` or `nonlocal`.
struct Declaration : NodeOf<StmtKind::kDeclaration> {
  bool is_global = false;
  std::vector<Name*> names;
};

struct Try : NodeOf<StmtKind::kTry> {
  struct Handler {
    Expr* classes = nullptr;  // Null for a bare `except:`.
    Name* name = nullptr;
    Block body;
  };

  Block body;
  std::vector<Handler> handlers;
  Block orelse;
  Block finalbody;
};

struct Raise : NodeOf<StmtKind::kRaise> {
  Expr* exception = nullptr;  // Each may be null.
  Expr* cause = nullptr;
};

struct Assert : NodeOf<StmtKind::kAssert> {
  Expr* condition = nullptr;
  Expr* message = nullptr;  // May be null.
};

struct With : NodeOf<StmtKind::kWith> {
  struct Item {
    Expr* manager;
    Expr* target;  // May be null.
  };

  std::vector<Item> items;
  Block body;
};

struct ImportItem {
  enum class Binds : uint8_t {
    kPackage,     // import a.b
    kModule,      // import a.b as c
    kMember,      // from a import b
    kAllMembers,  // from a import *
  };

  std::string_view package() const { return std::string_view(module).substr(0, module.find('.')); }

  Binds binds = Binds::kPackage;
  std::string module;
  SourceRange module_range;
  Symbol member;
  SourceRange member_range;
  Name* target = nullptr;   // Null for kAllMembers.
  bool is_guarded = false;  // In a `try` or a function, where the script may expect it to fail.
};

struct Import : NodeOf<StmtKind::kImport> {
  std::vector<ImportItem> items;
};

struct Program {
  Block body;
  FrameLayout layout;  // Holds only comprehensions' variables; the rest are global.
  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<Skipped> skipped;
};

}  // namespace tsh::interp::ast
