// The short path of pointwise operations against the general one, which an unannounced call takes.

#include "runtime/ops/uniform_pointwise.h"

#include <array>
#include <vector>

#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"
#include "tests/unit/catch.h"

namespace tsh {
namespace {

Tensor counting_matrix(Dtype dtype, bool transposed) {
  const Tensor numbers = as_dtype(arange(1, 10, 1, {}), dtype);
  const Tensor matrix = view(numbers, DimVector{3, 3});
  return transposed ? transpose_matrix(matrix) : matrix;
}

// All that a caller can see of the result, or else the error.
std::string outcome_of(int functor, const std::array<Operand, 2>& operands, bool in_place) {
  try {
    const Tensor result = pointwise(
        functor, operands, in_place ? Destination::in_place(operands[0].tensor()) : Destination());
    return fmt::format("{} {} {} {}", name_of(result.dtype()), tuple_text(result.strides()),
                       result.version(), checksum(result));
  } catch (const Error& error) {
    return std::string(error.error_class().name);
  }
}

TEST_CASE("a uniform pointwise call gives what the general path gives", "[pointwise]") {
  namespace k = kernels;
  int short_paths = 0;
  for (const int functor : {kFunctor<k::Add>, kFunctor<k::Divide>, kFunctor<k::Remainder>,
                            kFunctor<k::Less>, kFunctor<k::BitwiseAnd>}) {
    for (const Dtype dtype : kBasicDtypes) {
      const std::vector<Operand> others = {0,
                                           300,
                                           true,
                                           0.1,
                                           counting_matrix(dtype, false),
                                           counting_matrix(dtype, true),
                                           counting_matrix(Dtype::kFloat32, false)};
      for (const Operand& other : others) {
        for (const int form : {0, 1, 2, 3}) {
          const bool in_place = form % 2 == 1;
          const auto operands = [&] {
            return std::array<Operand, 2>{counting_matrix(dtype, form >= 2), other};
          };
          const std::string general = outcome_of(functor, operands(), in_place);
          const std::array announced = operands();
          begin_operation("the operation");
          short_paths += uniformity_of(functor, announced, {}) != Uniformity::kNone ? 1 : 0;
          const std::string shorter = outcome_of(functor, announced, in_place);
          context.operation = {};
          INFO(functor << ' ' << name_of(dtype) << ' ' << name_of(other.dtype()) << ' ' << form);
          REQUIRE(shorter == general);
        }
      }
    }
  }
  CHECK(short_paths > 100);
}

}  // namespace
}  // namespace tsh
