// A declaration is text beside a C++ function, so the compiler cannot check that the two agree.

#include "interp/library/torch/op_table.h"

#include <set>
#include <string>

#include "interp/library/library.h"
#include "interp/library/torch/spelling.h"
#include "interp/library/torch/torch.h"
#include "interp/values/exception.h"
#include "runtime/core/warning.h"
#include "tests/unit/catch.h"

namespace tsh::interp {
namespace {

struct Unobserved final : StatementObserver {
  void starting(SourceRange /*statement*/) override {}
  void finished(SourceRange /*statement*/, const Value& /*value*/) override {}
};

// The error or warning that `code` gives, or nothing.
std::string complaint_about(std::string_view code) {
  std::string complaint;
  warning_handler = [&](const Warning& warning) { complaint = warning.message(); };
  Library library({});
  Unobserved observer;
  try {
    Interpreter(library).run(add_source("example", std::string(code)), observer);
  } catch (const Raised& raised) {
    complaint = repr(raised.exception);
  }
  warning_handler = nullptr;
  reset_torch_settings();
  return complaint;
}

TEST_CASE("each signature suits its function", "[op_table]") {
  REQUIRE_FALSE(op_table().ops().empty());
  for (const Op& op : op_table().ops()) {
    for (const Overload& overload : op.overloads) {
      INFO(op.declaration.names << '(' << overload.text << ')');
      const Signature& signature = overload.signature();
      const auto slots = overload.implementation.slots;
      REQUIRE(signature.parameters.size() == slots.size());
      std::set<std::string_view> names;
      for (size_t i = 0; i < slots.size(); ++i) {
        const Signature::Parameter& parameter = signature.parameters[i];
        INFO(parameter.name.text());
        CHECK(names.insert(parameter.name.text()).second);
        REQUIRE(slots[i].accepts != nullptr);
        CHECK((parameter.required || slots[i].accepts(parameter.fallback)));
      }
      if (signature.takes_more_positional) {
        CHECK(slots[signature.positional_count - 1].accepts_spread != nullptr);
      }
    }
  }
}

TEST_CASE("no spelling is declared twice", "[op_table]") {
  for (const Forms namespace_forms :
       {kFunction | kFunctionInPlace, kMethod | kProperty | kInPlace}) {
    std::set<std::string_view> names;
    for_each_spelling(namespace_forms, [&](Symbol name, const Ref<Spelling>& /*spelling*/) {
      INFO(name.text());
      CHECK(names.insert(name.text()).second);
    });
    CHECK(names.contains("fill_"));
  }
}

TEST_CASE("each example runs without complaint", "[op_table]") {
  REQUIRE_FALSE(complaint_about("zeros(2).view(3)").empty());
  for (const Op& op : op_table().ops()) {
    const std::string_view example = op.declaration.example;
    INFO(op.declaration.names << ": " << example);
    CHECK_FALSE(op.declaration.summary.empty());
    CHECK_FALSE(example.empty());
    CHECK(complaint_about(example) == "");
  }
}

}  // namespace
}  // namespace tsh::interp
