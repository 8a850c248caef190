// A declaration is text beside a C++ function, so the compiler cannot check that the two agree.

#include "interp/library/torch/op_table.h"

#include <set>
#include <string>

#include "interp/library/torch/op_variant.h"
#include "tests/unit/catch.h"
#include "tests/unit/interp/complaint.h"
#include "tests/unit/scratch_folder.h"

namespace tsh::interp {
namespace {

TEST_CASE("each signature suits its function", "[op_table]") {
  REQUIRE_FALSE(op_table().ops().empty());
  for (const Op& op : op_table().ops()) {
    for (const Overload& overload : op.overloads) {
      INFO(op.declaration.names << '(' << overload.text << ')');
      const Signature& signature = overload.signature();
      const auto slots = overload.implementation.slots;
      REQUIRE(Signature(overload.text).parameters.size() == slots.size());
      if ((op.declaration.forms & kInPlace) != 0)
        CHECK(overload.implementation.destination_count == 1);
      std::set<std::string_view> names;
      for (size_t i = 0; i < slots.size(); ++i) {
        const Signature::Parameter& parameter = signature.parameters[i];
        INFO(parameter.name.text());
        CHECK(names.insert(parameter.name.text()).second);
        REQUIRE(slots[i].accepts != nullptr);
        CHECK((parameter.required || slots[i].accepts(parameter.default_value)));
      }
      if (signature.has_var_positional) {
        CHECK(slots[signature.positional_count - 1].accepts_spread != nullptr);
      }
    }
  }
}

TEST_CASE("no spelling is declared twice", "[op_table]") {
  for (const Forms namespace_forms :
       {kFunction | kFunctionInPlace, kMethod | kProperty | kInPlace}) {
    std::set<std::string_view> names;
    for_each_variant(namespace_forms, [&](Symbol name, const Ref<OpVariant>& /*spelling*/) {
      INFO(name.text());
      CHECK(names.insert(name.text()).second);
    });
    CHECK(names.contains("fill_"));
  }
}

TEST_CASE("each example runs without complaint", "[op_table]") {
  const ScratchFolder folder;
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
