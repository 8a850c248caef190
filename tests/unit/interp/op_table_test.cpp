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

TEST_CASE("a parameter takes all ints, floats or larger tensors alike, as remembered matches need",
          "[op_table]") {
  const auto tensor_of = [](const DimVector& sizes, Dtype dtype) {
    return to_value(zeros(contiguous_layout(sizes), {dtype}));
  };
  const std::vector<std::vector<Value>> groups = {
      {Value::integer(0), Value::integer(-7), Value::integer(INT64_MAX)},
      {Value::real(1), Value::real(-0.5)},
      {Value::boolean(true), Value::boolean(false)},
      {tensor_of({0}, Dtype::kInt64), tensor_of({2}, Dtype::kBool),
       tensor_of({2, 3}, Dtype::kFloat32)}};
  for (const Op& op : op_table().ops()) {
    INFO(op.declaration.names);
    for (const Overload& overload : op.overloads) {
      for (const Implementation::Slot& slot : overload.implementation.slots) {
        for (const std::vector<Value>& group : groups)
          REQUIRE(std::ranges::all_of(group, slot.accepts) ==
                  std::ranges::any_of(group, slot.accepts));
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
      CHECK(make_variant(name, namespace_forms));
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
