#include "runtime/ops/two_results.h"

namespace tsh {

// A node here has one result. So each result gets its own, and both lead to a third, which is the
// one that is shown. That holds all that is saved, and hands the summed gradient on.
std::vector<Tensor> two_results(const OpInfo& info, const Tensor& input,
                                const std::function<std::array<Tensor, 2>()>& compute,
                                const std::array<ResultRule, 2>& rules) {
  std::vector<Tensor> results;
  std::optional<Tensor> junction;
  {
    OpScope op(info, {&input});
    for (const Tensor& result : compute()) results.push_back(result);
    if (!op.records()) return results;
    // A result itself would keep its own node alive.
    const std::array aliases = {shallow_copy(results[0], Counter::kShared),
                                shallow_copy(results[1], Counter::kShared)};
    std::vector<ToSave> saved = {only_checked(input)};
    for (size_t i = 0; i < rules.size(); ++i) {
      if (rules[i].saves_result) saved.push_back(only_checked(aliases[i]));
    }
    op.add_derivative(0, saved, pass_through);
    junction = op.finish(shallow_copy(input, Counter::kOwn));
  }
  for (size_t i = 0; i < rules.size(); ++i) {
    OpScope op(info, {&*junction});
    const std::array<ToSave, 2> saved = {input, kResult};
    op.add_derivative(0, std::span(saved).first(rules[i].saves_result ? 2 : 1),
                      rules[i].derivative);
    autograd::Node* own = autograd::grad_fn(op.finish(results[i]));
    own->first_piece = Ref(autograd::grad_fn(*junction));
    own->piece = static_cast<int64_t>(i);
  }
  return results;
}

}  // namespace tsh
