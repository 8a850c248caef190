#include "runtime/layers/linear.h"

#include "runtime/base/error.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scaled_products.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

void check_features(const Tensor& input, const Tensor& weight) {
  if (input.rank() == 0 || weight.rank() == 0 || weight.rank() > 2) {
    throw RuntimeError(
        "linear needs an input of sizes (…, in_features) and a weight of sizes (out_features, "
        "in_features), but got sizes {} and {}",
        tuple_text(input.sizes()), tuple_text(weight.sizes()));
  }
  if (input.sizes().back() == weight.sizes().back()) return;
  throw RuntimeError(
      "an input of sizes {} has {} features, but a weight of sizes {} takes {}\nhelp: the features "
      "are the last dimension of both; flatten or transpose the input, or change in_features",
      tuple_text(input.sizes()), input.sizes().back(), tuple_text(weight.sizes()),
      weight.sizes().back());
}

bool is_plain_vector(const Tensor& bias) {
  const auto long_dims =
      std::ranges::count_if(bias.sizes(), [](int64_t size) { return size != 1; });
  return (bias.rank() == 1 || long_dims == 1) && is_contiguous(bias.layout());
}

Tensor linear_of_rows(const Tensor& rows, const Tensor& weight, const Tensor& bias) {
  require_dtype_of_input(rows, weight, "weight");
  require_dtype_of_input(rows, bias, "bias");
  return as_one_step(addmm(bias, rows, transpose_matrix(weight), 1, 1), rows);
}

}  // namespace

// Which of its three ways PyTorch takes shows in the node, the base and the version of the result.
Tensor linear(const Tensor& input, const Tensor& weight, const OptionalTensor& bias) {
  check_features(input, weight);
  if (bias && input.rank() == 2) return linear_of_rows(input, weight, *bias);
  if (bias && is_plain_vector(*bias) && is_contiguous(input.layout())) {
    DimVector sizes = input.sizes().first(input.rank() - 1);
    const Tensor rows = view(input, DimVector{element_count(sizes), input.sizes().back()});
    sizes.push_back(weight.size(0));
    return view(linear_of_rows(rows, weight, *bias), sizes);
  }
  Tensor product = matmul(input, transpose_matrix(weight));
  if (bias) {
    add(product, *bias, 1, Destination::in_place(product));
    product.storage().forget_writes();
  }
  return product;
}

}  // namespace tsh
