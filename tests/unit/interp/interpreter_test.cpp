// What scripts cannot show of the evaluator: sites, lifetimes and limits.

#include "interp/eval/interpreter.h"

#include <string>
#include <vector>

#include "interp/values/exception.h"
#include "interp/values/protocol.h"
#include "kernels/common/interrupt.h"
#include "tests/unit/catch.h"
#include "tests/unit/interp/repeat.h"

namespace tsh::interp {
namespace {

class Hook final : public Callable {
 public:
  explicit Hook(Value (*action)()) : action_(action) {}

  std::string_view name() const override { return "hook"; }
  Value call(const Arguments& /*arguments*/) const override { return action_(); }

 private:
  Value (*action_)();
};

// Stands for a tensor whose death a user watches.
struct Token final : Iterator {
  Token() { ++live; }
  ~Token() override { --live; }
  Value next() override { return Value::none(); }

  static inline int live = 0;
};

// Entering gives the number of managers that are open.
class ManagerType final : public Type {
 public:
  ManagerType() : Type("manager") {}

  Value enter(const Value& /*self*/) const override { return Value::integer(++open); }
  bool exit(const Value& /*self*/, const Exception* /*exception*/) const override {
    --open;
    return false;
  }

  static inline int open = 0;
};

struct Manager final : Object {
  const Type& type() const override { return the_type<ManagerType>(); }
};

class Session final : Environment, StatementObserver {
 public:
  // The last statement's value, or else the error's class and the text of each site in its trace.
  std::string run(const std::string& code) {
    try {
      interpreter_.run(add_source("test", code), *this);
      return last_value_;
    } catch (const Raised& raised) {
      std::string report(raised.exception->error_class.name);
      for (const SourceRange site : raised.exception->trace) {
        report.append(" | ").append(text_of(site));
      }
      return report;
    }
  }

 private:
  Value find_builtin(Symbol name) override {
    if (name.text() == "token") return make_ref<Hook>([]() -> Value { return make_ref<Token>(); });
    if (name.text() == "live") return make_ref<Hook>([] { return Value::integer(Token::live); });
    if (name.text() == "manager") return make_ref<Manager>();
    if (name.text() != "interrupt") return {};
    return make_ref<Hook>([] { return Value::boolean(kernels::interrupt_requested = true); });
  }
  std::vector<std::string_view> builtin_names() override { return {}; }
  std::string explain_missing(Symbol /*name*/) override { return {}; }
  ModuleSpec find_module(std::string_view /*name*/) override { return {}; }

  void starting(SourceRange /*statement*/) override {}
  void finished(SourceRange /*statement*/, const Value& value) override {
    last_value_ = value.present() ? repr(value) : "";
  }

  Interpreter interpreter_{*this};
  std::string last_value_;
};

std::string run(const std::string& code) { return Session().run(code); }

TEST_CASE("an error is placed at the operation that failed, then at each call") {
  CHECK(run("1 + 2 // (1 - 1) + 3") == "ZeroDivisionError | 2 // (1 - 1)");
  CHECK(run("[1 + unknown]") == "NameError | unknown");
  CHECK(run("[].nothing(1)") == "AttributeError | nothing");
  CHECK(run("[[]][0].pop(1 - 1).a") == "IndexError | [[]][0].pop(1 - 1)");
  CHECK(run("a = []; a[1 - 1] = 2 + 3") == "IndexError | a[1 - 1] = 2 + 3");
  CHECK(run("a = 1; a += 'b' * 2") == "TypeError | a += 'b' * 2");
  CHECK(run("0 < 1 < 'a' < 3") == "TypeError | 1 < 'a'");
  CHECK(run("9223372036854775807 + 1") == "OverflowError | 9223372036854775807 + 1");
  CHECK(run("-9223372036854775809") == "OverflowError | 9223372036854775809");
  CHECK(run("- -9223372036854775808") == "OverflowError | - -9223372036854775808");
  CHECK(run("def f(): nonlocal a") == "SyntaxError | a");
  CHECK(run("f = lambda: 1 / 0\ng = lambda: [f()]\ng()") ==
        "ZeroDivisionError | 1 / 0 | f() | g()");
  CHECK(
      run("[1, 2].sort(key=lambda n: [n + 1, ''][n - 1])").starts_with("TypeError | [1, 2].sort"));
}

TEST_CASE("a value dies as soon as nothing names it") {
  CHECK(run("token(); [token()].copy(); a, b = token(), 1; del a; live()") == "0");
  CHECK(run("[live() for a in (token() for _ in 'ab')], live()") == "([1, 1], 0)");
  CHECK(run("def f(a):\n del a\n return live()\nf(token()), f(a=token())") == "(0, 0)");
  CHECK(run("def f(a): 1 / 0\ntry: f(token())\nexcept: n = live()\nn") == "0");
  CHECK(run("for _ in token(): break\nlive()") == "0");
  CHECK(run("g = (a for a in [token()]); [*g]; live()") == "0");
}

TEST_CASE("with leaves the managers that it entered, however it ends") {
  CHECK(run("with manager as a, manager as b: pass\na, b") == "(1, 2)");
  CHECK(run("with (\nmanager,\nmanager as a,\n): pass\na") == "2");
  CHECK(run("def f():\n with (manager) as a: return a\nf(), f()") == "(1, 1)");
  CHECK(run("for _ in 'ab':\n with manager as a: continue\na") == "1");
  CHECK(run("with manager: 1 / 0") == "ZeroDivisionError | 1 / 0");
  CHECK(run("with manager as (a, b): pass") == "TypeError | (a, b)");
  CHECK(run("with manager, 5: pass") == "TypeError | 5");
  CHECK(ManagerType::open == 0);
}

TEST_CASE("a closure that holds itself dies with the interpreter") {
  CHECK(run("def f(a):\n def g(): return g, a\nf(token()); live()") == "1");
  CHECK(Token::live == 0);
}

TEST_CASE("an interrupt stops loops, comprehensions and calls, and keeps the variables") {
  Session session;
  session.run("kept = 1");
  for (const char* code :
       {"while True: interrupt()", "for _ in token(): interrupt()",
        "[0 for _ in token() if not interrupt()]", "(lambda a: 0)(interrupt())"}) {
    CHECK(session.run(code).starts_with("KeyboardInterrupt"));
  }
  CHECK(session.run("kept") == "1");
}

TEST_CASE("calls nest up to the limit, and never overflow the stack") {
  Session session;
  session.run("def depth(n):\n if n > 1:\n  return 1 + depth(n - 1)\n return 1");
  CHECK(session.run("depth(1001)").starts_with("RecursionError"));
  CHECK(session.run("depth(1000)") == "1000");
  const std::string deep_call = repeat("[0 or 1 + ", 190) + "f()" + repeat("]", 190);
  CHECK(session.run("def f(): return " + deep_call + "\nf()").starts_with("RecursionError"));
  session.run("g = 'a'\nfor _ in [0] * 50_000: g = (a for a in g)");
  CHECK(session.run("[*g]").starts_with("RecursionError"));
  CHECK(session.run("for _ in [0] * 50_000: f = lambda f=f: 0\ndel f, g").empty());
}

TEST_CASE("chains of any length run") {
  constexpr int kLength = 100'000;
  CHECK(run("0" + repeat("+1", kLength)) == "100000");
  CHECK(run("[1]" + repeat(".copy()", kLength)) == "[1]");
  CHECK(run("0" + repeat(" or 0", kLength) + " or 1" + repeat("==1", kLength)) == "True");
  CHECK(run("if 0: 0\n" + repeat("elif 0: 0\n", kLength) + "else: a = 1\na") == "1");
  CHECK(run("(lambda *a: a[-1])(" + repeat("0,", kLength) + "1)") == "1");
}

}  // namespace
}  // namespace tsh::interp
