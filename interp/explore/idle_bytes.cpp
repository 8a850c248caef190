// The bytes of a storage that its names do not use, and whether clones would free them.

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "interp/explore/reports.h"
#include "runtime/core/bytes_used.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxStatements = 8;

// Whether nothing else, such as a caller's variable or a saved tensor, keeps the storage alive.
bool are_only_holders(std::span<const Tensor> tensors) {
  std::unordered_set<const TensorImpl*> named;
  for (const Tensor& tensor : tensors) named.insert(&tensor.impl());
  std::unordered_map<const TensorImpl*, int64_t> views_by_hidden_base;
  for (const TensorImpl* impl : named) {
    if (impl->base && impl->base->storage == impl->storage && !named.contains(impl->base.get()))
      ++views_by_hidden_base[impl->base.get()];
  }
  return tensors.front().storage().use_count() ==
             std::ssize(named) + std::ssize(views_by_hidden_base) &&
         std::ranges::all_of(views_by_hidden_base, [](const auto& entry) {
           return entry.first->use_count() == entry.second;
         });
}

// Cloning tensors that share elements would cut a tie that the script may rely on.
bool share_no_byte(std::span<const Tensor> tensors, BytesUsed together) {
  int64_t left = together.least;
  for (const Tensor& tensor : tensors) {
    left -= count_bytes_used({&tensor, 1}).most;
    if (left < 0) return tensors.size() == 1;
  }
  return true;
}

// In floating point, as an expanded tensor can have more bytes than an integer holds.
double bytes_of_clones(std::span<const Tensor> tensors) {
  double total = 0;
  for (const Tensor& tensor : tensors)
    total += static_cast<double>(tensor.numel()) * static_cast<double>(tensor.element_size());
  return total;
}

void advise_clones(std::span<const Named> group, int64_t cloned, IdleBytes& idle) {
  // A clone of a leaf that requires grad would keep the leaf's storage alive through the graph.
  const auto is_plain = [](const Named& named) { return !is_trainable_leaf(named.tensor); };
  // A view keeps its base, whatever its .data is set to.
  if (!std::ranges::all_of(
          group, [&](const Named& named) { return is_plain(named) || !named.tensor.base(); }))
    return;
  const std::string gain = fmt::format("to keep only {} alive", bytes_text(cloned));
  if (group.size() <= kMaxStatements && std::ranges::all_of(group, [&](const Named& named) {
        return named.is_assignable && shown_name(named.name) == named.name;
      })) {
    idle.help = gain + ", run";
    for (const Named& named : group) {
      idle.statements.push_back(
          fmt::format("{0}{1} = {0}{1}.clone()", named.name, is_plain(named) ? "" : ".data"));
    }
  } else if (std::ranges::all_of(group, is_plain)) {
    idle.help = gain + ", replace each of these tensors with its .clone()";
  }
}

}  // namespace

IdleBytes idle_bytes(std::span<const Named> group, bool everything, bool only_named) {
  std::vector<Tensor> tensors;
  for (const Named& named : group) {
    if (!named.tensor.fits_storage()) return {};
    tensors.push_back(named.tensor);
  }
  const int64_t held = tensors.front().storage().nbytes();
  const BytesUsed used = count_bytes_used(tensors);
  if (used.most == held) return {};
  const std::string amount = share_text(used, held);
  const double cloned = bytes_of_clones(tensors);
  const bool is_mostly_idle = 2 * cloned <= static_cast<double>(held);
  if (everything && is_mostly_idle && std::ranges::all_of(tensors, is_array)) {
    return {fmt::format("these use {} held", amount),
            "a view keeps its whole base alive, and its .copy() does not"};
  }
  if (!everything || !are_only_holders(tensors)) return {fmt::format("these use {} held", amount)};

  IdleBytes idle = {fmt::format("names use {} that they keep alive", amount)};
  if (is_mostly_idle && only_named && share_no_byte(tensors, used))
    advise_clones(group, static_cast<int64_t>(cloned), idle);
  return idle;
}

}  // namespace tsh::interp
