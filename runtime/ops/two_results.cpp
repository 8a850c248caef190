#include "runtime/ops/two_results.h"

namespace tsh {

// A Node receives the gradient of only one tensor, so each result gets its own. Both lead to a
// third node, which is shown as their grad_fn, checks all that they saved, and passes on their sum.
std::vector<Tensor> two_results(const OpInfo& info, const Tensor& input,
                                const std::function<std::array<Tensor, 2>()>& compute,
                                const std::array<ResultRule, 2>& rules) {
  std::vector<Tensor> results;
  std::optional<Tensor> junction;
  {
    OpScope op(info, {&input});
    for (const Tensor& result : compute()) results.push_back(result);
    if (!op.records()) return results;
    op.derive(0, {only_checked(input)}, pass_through);
    junction = op.finish(shallow_copy(input, Counter::kOwn));
  }
  autograd::Node& shown = *autograd::grad_fn(*junction);
  for (size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].saves_result) {
      shown.inputs[0].saved.emplace_back(make_ref<autograd::SavedTensor>(
          results[i], shown, autograd::Role::kResult, autograd::Use::kOnlyChecked, 1));
    }
    OpScope op(info, {&*junction});
    const std::array<ToSave, 2> saved = {input, kResult};
    op.add_derivative(0, std::span(saved).first(rules[i].saves_result ? 2 : 1),
                      rules[i].derivative);
    autograd::Node* own = autograd::grad_fn(op.finish(results[i]));
    own->first_piece = Ref(&shown);
    own->piece = static_cast<int64_t>(i);
  }
  return results;
}

}  // namespace tsh
