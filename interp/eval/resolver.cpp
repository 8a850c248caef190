// Whether a name is local depends on bindings that may come after its use, and whether a local
// needs a cell depends on inner functions that may come later still. So one walk only collects
// scopes and uses, a pass over the uses finds their variables, and a last one writes the answers.

#include "interp/eval/resolver.h"

#include <fmt/core.h>

#include <deque>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "interp/syntax/parse_error.h"
#include "interp/values/complex.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

using ast::ExprKind;
using ast::StmtKind;
using Storage = ast::Name::Storage;

// A name's meaning in one scope.
struct Binding {
  Storage storage;
  uint32_t slot = 0;  // In the scope's frame; unused for a global.
};

struct Scope {
  enum class Kind : uint8_t { kFunction, kClass, kClauses };

  Scope* parent;             // Null for the program's.
  ast::FrameLayout* layout;  // A comprehension shares its parent's.
  Kind kind;
  std::unordered_map<uint32_t, Binding> bindings;  // By symbol id, as is the next.
  std::unordered_map<uint32_t, Binding> captured;
  std::unordered_set<uint32_t> nonlocals;
  ast::Class* definition = nullptr;  // For kClass.

  Binding new_slot(Symbol name, Storage storage) const {
    layout->slot_names.push_back(name);
    return {storage, static_cast<uint32_t>(layout->slot_names.size() - 1)};
  }

  void bind(Symbol name) {
    if (parent == nullptr || bindings.contains(name.id()) || nonlocals.contains(name.id())) return;
    const Binding& binding = bindings[name.id()] = new_slot(name, Storage::kLocal);
    if (kind == Kind::kClass) definition->member_slots.push_back(binding.slot);
  }

  // Null for a global. A variable of an outer frame is captured by each frame on the way here. What
  // is nested in a class does not see its members, but does see the class, as __class__.
  Binding* find(Symbol name, bool is_for_nested = false) {
    const bool hides_members = kind == Kind::kClass && is_for_nested;
    if (const auto found = bindings.find(name.id()); found != bindings.end() && !hides_members) {
      return found->second.storage == Storage::kGlobal ? nullptr : &found->second;
    }
    if (const auto found = captured.find(name.id()); found != captured.end()) return &found->second;
    if (hides_members && name.text() == "__class__") {
      Binding& cell = captured[name.id()] = new_slot(name, Storage::kCell);
      definition->class_slot = cell.slot;
      return &cell;
    }
    Binding* outer = parent == nullptr ? nullptr : parent->find(name, /*is_for_nested=*/true);
    if (outer == nullptr || parent->layout == layout) return outer;
    outer->storage = Storage::kCell;
    Binding& capture = captured[name.id()] = new_slot(name, Storage::kCell);
    layout->captures.push_back({outer->slot, capture.slot});
    return &capture;
  }
};

class Resolver {
 public:
  Resolver(Globals& globals, std::vector<Value>& constants)
      : globals_(globals), constants_(constants) {}

  void run(ast::Program& program) {
    enter_scope(program.layout);
    visit(program.body);
    for (Use& use : uses_) {
      use.binding = use.scope->find(use.name->symbol);
      if (use.binding == nullptr && use.scope->nonlocals.contains(use.name->symbol.id())) {
        fail(*use.name,
             "no enclosing function has a variable '{}'\nhelp: for a global, write 'global'");
      }
    }
    for (const auto& [name, scope, binding] : uses_) {
      name->storage = binding == nullptr ? Storage::kGlobal : binding->storage;
      name->slot = binding == nullptr ? globals_.slot_of(name->symbol) : binding->slot;
    }
  }

 private:
  struct Use {
    ast::Name* name;
    Scope* scope;
    const Binding* binding = nullptr;
  };

  [[noreturn]] static void fail(const ast::Name& name,
                                fmt::format_string<std::string_view> message) {
    throw ParseError(name.range, fmt::format(message, name.symbol.text()));
  }

  void enter_scope(ast::FrameLayout& layout, Scope::Kind kind = Scope::Kind::kFunction) {
    if (scope_ != nullptr) {
      layout.module = scope_->layout->module;
      layout.is_library = scope_->layout->is_library;
    }
    scope_ = &scopes_.emplace_back(Scope{scope_, &layout, kind});
  }
  void leave_scope() { scope_ = scope_->parent; }

  void bind(ast::Expr* target) {
    if (target == nullptr) return;
    if (target->kind == ExprKind::kDisplay) {
      for (ast::Expr* item : target->as<ast::Display>().items) bind(item);
      return;
    }
    if (target->kind == ExprKind::kStarred) return bind(target->as<ast::Starred>().operand);
    if (target->kind == ExprKind::kName) scope_->bind(target->as<ast::Name>().symbol);
    visit(target);
  }

  void declare(ast::Name& name, bool is_global) {
    const uint32_t id = name.symbol.id();
    if (const auto found = scope_->bindings.find(id);
        found != scope_->bindings.end() && found->second.storage != Storage::kGlobal) {
      fail(name,
           "'{}' is already a local variable here\nhelp: declare it before it is first assigned");
    }
    if (is_global) {
      scope_->bindings[id] = {Storage::kGlobal};
    } else {
      scope_->nonlocals.insert(id);
    }
    visit(&name);
  }

  template <typename Node>
  void visit(const std::vector<Node*>& nodes) {
    for (Node* node : nodes) visit(node);
  }

  template <typename... Parts>
  void visit_all(const Parts&... parts) {
    (visit(parts), ...);
  }

  void visit(ast::Stmt* node) {
    switch (node->kind) {
      case StmtKind::kExpression:
        return visit(node->as<ast::Expression>().value);
      case StmtKind::kAssign:
        for (ast::Expr* target : node->as<ast::Assign>().targets) bind(target);
        return visit(node->as<ast::Assign>().value);
      case StmtKind::kAugmentedAssign:
        bind(node->as<ast::AugmentedAssign>().target);
        return visit(node->as<ast::AugmentedAssign>().value);
      case StmtKind::kDelete:
        return bind(node->as<ast::Delete>().target);
      case StmtKind::kIf:
        for (const auto& [condition, body] : node->as<ast::If>().branches)
          visit_all(condition, body);
        return visit(node->as<ast::If>().orelse);
      case StmtKind::kWhile: {
        const auto& loop = node->as<ast::While>();
        return visit_all(loop.condition, loop.body, loop.orelse);
      }
      case StmtKind::kFor: {
        const auto& loop = node->as<ast::For>();
        bind(loop.target);
        return visit_all(loop.iterable, loop.body, loop.orelse);
      }
      case StmtKind::kBreak:
      case StmtKind::kContinue:
      case StmtKind::kPass:
        return;
      case StmtKind::kReturn:
        return visit(node->as<ast::Return>().value);
      case StmtKind::kYield:
        for (ast::Expr* target : node->as<ast::Yield>().targets) bind(target);
        return visit(node->as<ast::Yield>().value);
      case StmtKind::kDeclaration: {
        const auto& declaration = node->as<ast::Declaration>();
        for (ast::Name* name : declaration.names) declare(*name, declaration.is_global);
        return;
      }
      case StmtKind::kTry:
        return visit_try(node->as<ast::Try>());
      case StmtKind::kRaise:
        return visit_all(node->as<ast::Raise>().exception, node->as<ast::Raise>().cause);
      case StmtKind::kAssert:
        return visit_all(node->as<ast::Assert>().condition, node->as<ast::Assert>().message);
      case StmtKind::kWith:
        for (const auto& [manager, target] : node->as<ast::With>().items) {
          visit(manager);
          bind(target);
        }
        return visit(node->as<ast::With>().body);
      case StmtKind::kImport:
        for (const ast::ImportItem& item : node->as<ast::Import>().items) {
          bind(item.target);
          if (item.target != nullptr) scope_->layout->imports.push_back(&item);
        }
        return;
    }
  }

  void visit_try(const ast::Try& statement) {
    visit(statement.body);
    for (const auto& handler : statement.handlers) {
      bind(handler.name);
      visit_all(handler.classes, handler.body);
    }
    visit_all(statement.orelse, statement.finalbody);
  }

  void visit(ast::Expr* node) {
    if (node == nullptr) return;
    switch (node->kind) {
      case ExprKind::kLiteral:
        return visit_literal(node->as<ast::Literal>());
      case ExprKind::kOversizedInteger:
        return;
      case ExprKind::kName:
        return uses_.push_back({&node->as<ast::Name>(), scope_});
      case ExprKind::kFormattedString:
        for (const auto& field : node->as<ast::FormattedString>().fields) {
          visit_all(field.value, field.spec);
        }
        return;
      case ExprKind::kDisplay:
        return visit(node->as<ast::Display>().items);
      case ExprKind::kDictDisplay:
        for (const auto& [key, value] : node->as<ast::DictDisplay>().entries) visit_all(key, value);
        return;
      case ExprKind::kComprehension:
        return visit_comprehension(node->as<ast::Comprehension>());
      case ExprKind::kGenerator: {
        auto& generator = node->as<ast::Generator>();
        enter_clauses(generator.clauses, generator.layout);
        visit(generator.element);
        return leave_scope();
      }
      case ExprKind::kStarred:
        return visit(node->as<ast::Starred>().operand);
      case ExprKind::kSlice: {
        const auto& slice = node->as<ast::Slice>();
        return visit_all(slice.start, slice.stop, slice.step);
      }
      case ExprKind::kUnary:
        return visit(node->as<ast::Unary>().operand);
      case ExprKind::kNot:
        return visit(node->as<ast::Not>().operand);
      case ExprKind::kArithmetic:
        return visit_chain(node->as<ast::Arithmetic>());
      case ExprKind::kLogical:
        return visit(node->as<ast::Logical>().operands);
      case ExprKind::kComparison:
        return visit_chain(node->as<ast::Comparison>());
      case ExprKind::kConditional: {
        const auto& conditional = node->as<ast::Conditional>();
        return visit_all(conditional.if_true, conditional.condition, conditional.if_false);
      }
      case ExprKind::kFunction:
        return visit_function(node->as<ast::Function>());
      case ExprKind::kClass:
        return visit_class(node->as<ast::Class>());
      case ExprKind::kNamed:
        return visit_named(node->as<ast::Named>());
      case ExprKind::kPostfix:
        visit(node->as<ast::Postfix>().first);
        for (const auto& suffix : node->as<ast::Postfix>().suffixes) {
          visit_all(suffix.index, suffix.arguments);
        }
        return;
    }
  }

  template <typename Chain>
  void visit_chain(const Chain& chain) {
    visit(chain.first);
    for (const auto& step : chain.steps) visit(step.operand);
  }

  void visit_literal(ast::Literal& literal) {
    literal.slot = static_cast<uint32_t>(constants_.size());
    constants_.push_back(
        std::visit([&](const auto& value) { return value_of(value); }, literal.value));
  }

  static Value value_of(ast::Literal::None /*none*/) { return Value::none(); }
  static Value value_of(ast::Literal::Ellipsis /*ellipsis*/) { return Value::ellipsis(); }
  static Value value_of(bool value) { return Value::boolean(value); }
  static Value value_of(int64_t value) { return Value::integer(value); }
  static Value value_of(double value) { return Value::real(value); }
  static Value value_of(ast::Literal::Imaginary value) { return make_complex({0, value.factor}); }
  static Value value_of(const ast::Literal::Bytes& value) { return make_bytes(value.bytes); }
  // Equal literals are one object, so `is` finds them the same, as in Python.
  Value value_of(const std::string& text) {
    Value& string = strings_[text];
    if (!string.present()) string = make_str(text);
    return string;
  }

  // The first iterable is evaluated outside the new scope.
  void enter_clauses(const std::vector<ast::Clause>& clauses, ast::FrameLayout& layout) {
    visit(clauses.front().iterable);
    enter_scope(layout, Scope::Kind::kClauses);
    for (const ast::Clause& clause : clauses) {
      if (&clause != &clauses.front()) visit(clause.iterable);
      bind(clause.target);
      visit(clause.conditions);
    }
  }

  void visit_comprehension(ast::Comprehension& comprehension) {
    enter_clauses(comprehension.clauses, *scope_->layout);
    visit_all(comprehension.key, comprehension.element);
    for (const auto& [id, binding] : scope_->bindings) comprehension.slots.push_back(binding.slot);
    leave_scope();
  }

  void visit_function(ast::Function& function) {
    for (const auto& parameter : function.parameters) visit(parameter.default_value);
    function.is_library_method =
        scope_->layout->is_library && scope_->kind == Scope::Kind::kClass &&
        function.positional_count > 0 && !function.name.text().starts_with('_');
    enter_scope(function.layout);
    for (const auto& [name, default_value] : function.parameters) {
      if (scope_->bindings.contains(name->symbol.id()))
        fail(*name, "two parameters are named '{}'");
      bind(name);
    }
    visit(function.body);
    leave_scope();
  }

  void visit_class(ast::Class& definition) {
    visit(definition.bases.arguments);
    definition.layout.is_class = true;
    enter_scope(definition.layout, Scope::Kind::kClass);
    scope_->definition = &definition;
    visit(definition.body);
    leave_scope();
  }

  // The name outlives a comprehension that it stands in.
  void visit_named(const ast::Named& named) {
    Scope* owner = scope_;
    while (owner->kind == Scope::Kind::kClauses) owner = owner->parent;
    owner->bind(named.target->symbol);
    visit(named.target);
    visit(named.value);
  }

  Globals& globals_;
  std::vector<Value>& constants_;
  std::unordered_map<std::string_view, Value> strings_;
  std::deque<Scope> scopes_;
  Scope* scope_ = nullptr;
  std::vector<Use> uses_;
};

}  // namespace

void resolve(ast::Program& program, Globals& globals, std::vector<Value>& constants) {
  Resolver(globals, constants).run(program);
}

}  // namespace tsh::interp
