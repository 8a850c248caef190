#include "runtime/ops/product_copies.h"

#include <utility>
#include <variant>

#include "runtime/geometry/view_layout.h"
#include "runtime/graph/node.h"
#include "runtime/ops/batched_product.h"
#include "runtime/ops/factors.h"

namespace tsh {
namespace {

// The copy has no storage here, so its step has none.
Ref<Step> modelled_step(StepKind kind, Layout layout, const Tensor& like, Ref<Step> parent) {
  const int64_t nbytes = checked_mul(element_count(layout.sizes()), like.element_size());
  return make_ref<Step>(Step::Facts{context.site, context.operation, std::move(layout), 0, nbytes,
                                    like.dtype(), like.device(), kind},
                        std::move(parent));
}

class ProductModel {
 public:
  // PyTorch views `tensor` as `seen`, and reshapes that to `sizes`.
  void reshape(Copied what, const Tensor& tensor, const Layout& seen, IntSpan sizes) {
    if (seen.empty() || std::holds_alternative<Layout>(view_layout(seen, sizes))) return;
    Ref<Step> source = as_branch(tensor.provenance());
    if (seen != tensor.layout()) source = modelled_step(StepKind::kView, seen, tensor, source);
    copies.push_back(
        {what, modelled_step(StepKind::kForcedCopy, contiguous_layout(sizes), tensor, source)});
  }

  // All the rows of the batch become one tall matrix.
  void fold(Copied what, const Tensor& batch, const Layout& seen) {
    reshape(what, batch, seen,
            DimVector{element_count(seen.sizes().first(seen.rank() - 1)), seen.sizes().back()});
  }

  // A batch on the right is folded as its transpose, and the product is transposed back.
  void fold_right(const Tensor& right, const Factors& factors) {
    Layout transposed = right.layout();
    transposed.swap_dims(right.rank() - 2, right.rank() - 1);
    fold(Copied::kRight, right, transposed);
    if (factors.rows() < 2 || factors.columns() < 2 || element_count(factors.sizes) == 0) return;
    copies.push_back(
        {Copied::kProduct,
         modelled_step(StepKind::kForcedCopy, contiguous_layout(factors.sizes), right, {})});
  }

  std::vector<HiddenCopy> copies;
};

}  // namespace

std::vector<HiddenCopy> copies_in_product(const Tensor& left, const Tensor& right,
                                          const Destination& into) {
  // What backward and other operations multiply is no line of the user's.
  if (context.recording_paused) return {};
  const Factors factors(left, right);
  if (folds_without_grad(left, right)) return {};

  // PyTorch's should_fold accepts a copy to keep the gradient of a lone matrix small.
  const auto is_trained_matrix = [&](const Tensor& factor, const Tensor& other) {
    const bool is_batch_of_one =
        factor.rank() == 3 && other.rank() == 3 && factor.size(0) == 1 && other.size(0) != 1;
    return (factor.rank() <= 2 || is_batch_of_one) && autograd::requires_grad(factor) &&
           into.is_fresh();
  };
  ProductModel model;
  if (is_trained_matrix(right, left)) {
    model.fold(Copied::kLeft, left, left.layout());
  } else if (is_trained_matrix(left, right)) {
    model.fold_right(right, factors);
  } else {
    const int64_t count = element_count(factors.batch);
    const auto merge_batch = [&](Copied what, const Tensor& factor, const Layout& matrices) {
      const IntSpan matrix = matrices.sizes().last(2);
      model.reshape(what, factor,
                    broadcast_layout(matrices, factors.batch_of(matrix[0], matrix[1])),
                    DimVector{count, matrix[0], matrix[1]});
    };
    merge_batch(Copied::kLeft, left, factors.a);
    merge_batch(Copied::kRight, right, factors.b);
    if (into.is_out() && same(into.tensor().sizes(), factors.sizes)) {
      model.reshape(Copied::kOut, into.tensor(), into.tensor().layout(),
                    DimVector{count, factors.rows(), factors.columns()});
    }
  }
  return std::move(model.copies);
}

void note_reshaped_factor(const Tensor& factor, const Layout& seen, IntSpan sizes) {
  if (!context.on_hidden_copy) return;
  ProductModel model;
  model.reshape(Copied::kInput, factor, seen, sizes);
  for (const HiddenCopy& copy : model.copies) context.on_hidden_copy(copy);
}

void note_copies(std::vector<HiddenCopy> copies, const Tensor& product, const Destination& into) {
  if (copies.empty()) return;
  for (const HiddenCopy& copy : copies) {
    if (context.on_hidden_copy) context.on_hidden_copy(copy);
  }
  if (!into.is_fresh()) return;
  Ref<Branches> branches = make_ref<Branches>();
  branches->copies = std::move(copies);
  set_branches(product, std::move(branches));
}

}  // namespace tsh
