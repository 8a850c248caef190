#include "interp/watch/writes.h"

#include <algorithm>

#include "runtime/gate/write_gate.h"

namespace tsh::interp::watch {
namespace {

// Its place in its list, and that list's length. Both are 0 and 1 for a plain tensor.
std::pair<int64_t, int64_t> place_in_list(const Call& call, size_t position) {
  const auto list = std::ranges::equal_range(call.arguments, call.arguments[position].parameter, {},
                                             &Call::Argument::parameter);
  return {static_cast<int64_t>(position) - (list.begin() - call.arguments.begin()),
          std::ssize(list)};
}

}  // namespace

PlannedWrite::PlannedWrite(const Operator& of, const Call& call, std::span<const Tensor> tensors,
                           size_t position)
    : op(of), destination(tensors[position]), diagonal(call.detail) {
  if (!op.effect || op.effect == Effect::kConstant) return;
  const bool is_in_place = call.arguments[position].parameter == 0;
  if (is_in_place && (op.effect == Effect::kPointwise || op.effect == Effect::kIdempotent))
    inputs.push_back(&destination);

  const auto [index, count] = place_in_list(call, position);
  for (size_t first = 0, length = 0; first < tensors.size(); first += length) {
    length = place_in_list(call, first).second;
    if (op.is_written(call.arguments[first])) continue;
    // A _foreach_ operation pairs up the tensors of its lists.
    const bool is_paired = count > 1 && std::cmp_equal(length, count);
    for (const Tensor& input :
         tensors.subspan(first + (is_paired ? index : 0), is_paired ? 1 : length)) {
      if (op.effect == Effect::kMixing || broadcasts_to(input.sizes(), destination.sizes()))
        inputs.push_back(&input);
    }
  }
}

void PlannedWrite::replay(Verdict pytorch) const {
  std::vector<const Tensor*> checked = inputs;
  Write write = {{.effect = op.effect.value_or(Effect::kConstant)}};
  ZeroedTriangle triangle = {
      op.family == "tril" ? kernels::Triangle::kLower : kernels::Triangle::kUpper, diagonal};
  if (pytorch == Verdict::kRefused) {
    if (write.effect == Effect::kMixing) write.refuses = Refuses::kAnyOverlap;
  } else {
    write.refuses = Refuses::kNothing;
    write.allows_expanded = true;
    if (op.picks_by_values) {
      // On meta any mask stands for elements that are not known.
      const auto mask = std::ranges::find_if(inputs, [&](const Tensor* input) {
        return op.name == "masked_fill_" && input != &destination;
      });
      write.effect = Effect::kConstant;
      write.stores.mask = mask != inputs.end() ? *mask : &destination;
      checked.clear();
    } else if ((op.name == "tril_" || op.name == "triu_") && destination.rank() >= 2) {
      write.effect = Effect::kConstant;
      write.stores.triangle = &triangle;
      checked.clear();
    } else if (write.effect == Effect::kMixing) {
      // Most such operations are written to allow out=input. A product's factors are not.
      const auto factors =
          std::span(inputs).last(op.is_product ? std::min<size_t>(inputs.size(), 2) : 0);
      std::erase_if(checked, [&](const Tensor* input) {
        return input->coincides_with(destination) && std::ranges::count(factors, input) == 0;
      });
    }
  }
  write.inputs = write.arguments = checked;
  write_in_place(destination, write, [](const WriteGate& /*gate*/) {});
}

}  // namespace tsh::interp::watch
