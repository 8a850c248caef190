#include "interp/watch/uses.h"

#include <algorithm>
#include <ranges>

#include "runtime/core/overwrites.h"

namespace tsh::interp::watch {
namespace {

// A parameter is used in every step, so the uses of one storage are bounded.
constexpr size_t kMostUses = 2048;
constexpr int64_t kMostUsesAlike = 8;

int64_t writes_to(const Storage& storage) {
  return storage.write_log_if_any() != nullptr ? storage.write_log_if_any()->total() : 0;
}

}  // namespace

void Uses::add(uint64_t storage, const Tensor& tensor, autograd::Role role, NodeRange nodes) {
  std::vector<Use>& uses = by_storage_[storage];
  const int64_t writes = writes_to(tensor.storage());
  const auto is_alike = [&](const Use& use) {
    return use.saver->site == context.site && use.layout == tensor.layout();
  };
  // In a recurrent loop, one use of the weight stands for all that saw the same values.
  const auto latest = std::find_if(uses.rbegin(), uses.rend(), is_alike);
  if (latest != uses.rend() && latest->writes == writes && latest->version == tensor.version() &&
      !latest->was_rebound && latest->saver->callers.innermost == context.callers.innermost) {
    latest->nodes = {std::min(latest->nodes.first, nodes.first),
                     std::max(latest->nodes.end, nodes.end)};
    return;
  }
  if (std::ranges::count_if(uses, is_alike) >= kMostUsesAlike) {
    uses.erase(std::ranges::find_if(uses, is_alike));
  } else if (uses.size() >= kMostUses) {
    uses.erase(uses.begin(), uses.begin() + kMostUses / 2);
  }
  Ref saver = make_ref<autograd::Node>("", std::vector<autograd::Node::Input>());
  Ref saved = make_ref<autograd::SavedTensor>(tensor, *saver, role, autograd::Use::kRead, 0);
  uses.push_back({nodes, std::move(saver), std::move(saved), tensor, tensor.version(), writes,
                  tensor.layout()});
}

void Uses::follow_rebinding(const Tensor& tensor, uint64_t old_storage, uint64_t new_storage) {
  std::vector<Use> moved;
  std::erase_if(by_storage_[old_storage], [&](const Use& use) {
    if (use.tensor.is(tensor)) moved.push_back(use);
    return use.tensor.is(tensor);
  });
  for (Use& use : moved) {
    use.was_rebound = true;
    by_storage_[new_storage].push_back(std::move(use));
  }
}

// The latest match is taken, so that when in doubt no write comes after it.
const Use* Uses::read_by(uint64_t node, const TensorFacts& read, bool by_derivative) const {
  const auto found = by_storage_.find(read.storage);
  if (found == by_storage_.end()) return nullptr;
  for (const Use& use : found->second | std::views::reverse) {
    if (!use.nodes.contains(node)) continue;
    if (use.was_rebound || use.layout == read.layout ||
        find_overlap(footprint_of(use.layout, use.tensor.dtype()),
                     footprint_of(read.layout, read.dtype))
                .answer == Answer::kYes)
      return use.version == read.version || by_derivative ? &use : nullptr;
  }
  return nullptr;
}

const Use* Uses::refused_by(uint64_t node, IntSpan sizes, int64_t version) const {
  const Use* best = nullptr;
  // Operands often have the same sizes and version, but only the refused one has changed since.
  const auto fitness = [&](const Use& use) {
    return std::tuple(use.version == version, writes_to(use.tensor.storage()) > use.writes,
                      use.saver->sequence);
  };
  for_each([&](const Use& use) {
    if (use.nodes.contains(node) && same(use.layout.sizes(), sizes) &&
        use.tensor.version() != use.version && (best == nullptr || fitness(use) > fitness(*best)))
      best = &use;
  });
  return best;
}

const Use* Uses::likeliest_refused(IntSpan sizes, int64_t saved_at, int64_t version) const {
  const Use* latest = nullptr;
  for_each([&](const Use& use) {
    if (same(use.layout.sizes(), sizes) && use.version == saved_at &&
        use.tensor.version() == version &&
        (latest == nullptr || use.saver->sequence > latest->saver->sequence))
      latest = &use;
  });
  return latest;
}

bool Uses::ran_again(const Use& use) const {
  bool found = false;
  for_each([&](const Use& other) {
    found |= other.saver->site == use.saver->site && other.tensor.shares_storage(use.tensor) &&
             other.version == use.tensor.version();
  });
  return found;
}

void Uses::for_each(const std::function<void(const Use&)>& visit) const {
  for (const auto& [storage, uses] : by_storage_) std::ranges::for_each(uses, visit);
}

}  // namespace tsh::interp::watch
