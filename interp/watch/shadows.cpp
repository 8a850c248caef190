#include "interp/watch/shadows.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "interp/eval/scope_exit.h"
#include "runtime/core/uninitialized.h"
#include "runtime/gate/relayout.h"

namespace tsh::interp::watch {
namespace {

// A storage remembers at least so many different tensors, which is all the views of a flat buffer
// of parameters. An older one that turns up again has lost its provenance.
constexpr size_t kMostTensors = 2048;
constexpr size_t kLeastToSweep = 16;

const Where& nowhere() {
  static const Where where;
  return where;
}

bool matches(const Tensor& tensor, const TensorFacts& facts) {
  return tensor.dtype() == facts.dtype && tensor.layout() == facts.layout;
}

}  // namespace

ShadowStorage::ShadowStorage(const TensorFacts& facts, const Where& where)
    : storage(make_ref<Storage>(facts.nbytes, Device::kMeta, kernels::Contents::kAnything)),
      device(facts.device),
      made_at(where) {}

// An explanation may keep the storage a while, but it must no longer count as memory.
ShadowStorage::~ShadowStorage() { storage->resize(0); }

std::optional<Tensor> ShadowStorage::at(uint64_t address) const {
  for (const Entry& entry : tensors_ | std::views::reverse) {
    if (entry.address == address) return entry.tensor;
  }
  return std::nullopt;
}

std::optional<Tensor> ShadowStorage::nearest(const TensorFacts& facts) const {
  for (const Entry& entry : tensors_ | std::views::reverse) {
    if (matches(entry.tensor, facts)) return entry.tensor;
  }
  return tensors_.empty() ? std::nullopt : std::optional(tensors_.front().tensor);
}

void ShadowStorage::add(uint64_t address, const Tensor& tensor) {
  if (tensors_.size() >= std::max(next_sweep_, kLeastToSweep)) forget_superseded();
  tensors_.push_back({address, tensor});
}

void ShadowStorage::remove(const Tensor& tensor) {
  std::erase_if(tensors_, [&](const Entry& entry) { return entry.tensor.is(tensor); });
}

// A tensor is dead if a later one has its address. And of those that a loop has made alike, the
// latest can stand for all.
void ShadowStorage::forget_superseded() {
  std::set<uint64_t> addresses;
  std::set<std::tuple<uint32_t, uint32_t, StepKind, int64_t, int64_t, int>> makings;
  std::vector<Entry> kept;
  for (Entry& entry : tensors_ | std::views::reverse) {
    const Step::Facts& made = entry.tensor.provenance().facts;
    const bool is_first = &entry == &tensors_.front();  // The others' base, which is used longest.
    if (!addresses.insert(entry.address).second) continue;
    if (is_first || (kept.size() < kMostTensors &&
                     makings
                         .emplace(made.site.begin, made.site.end, made.kind, made.layout.offset,
                                  entry.tensor.numel(), made.layout.rank())
                         .second))
      kept.push_back(std::move(entry));
  }
  std::ranges::reverse(kept);
  tensors_ = std::move(kept);
  next_sweep_ = 2 * tensors_.size();
}

void ShadowStorage::resize(int64_t nbytes) const {
  if (nbytes == storage->nbytes()) return;
  resize_storage(*storage, nbytes);
  storage->unwritten.reset();  // Collectives and custom kernels fill storages unseen.
}

ShadowStorage* Shadows::find_storage(uint64_t number) {
  const auto found = storages_.find(number);
  return found != storages_.end() ? &found->second : nullptr;
}

std::optional<Tensor> Shadows::find(const TensorFacts& facts) {
  const ShadowStorage* shadow = find_storage(facts.storage);
  std::optional<Tensor> tensor = shadow != nullptr ? shadow->at(facts.address) : std::nullopt;
  return tensor && matches(*tensor, facts) ? tensor : std::nullopt;
}

Tensor Shadows::get(const TensorFacts& facts) {
  const ShadowStorage* shadow = find_storage(facts.storage);
  if (shadow != nullptr) shadow->resize(facts.nbytes);
  std::optional<Tensor> tensor = find(facts);
  if (!tensor) {
    // nn.Parameter(x) is such a tensor, and is best placed where x was made.
    const std::optional<Tensor> twin = shadow != nullptr ? shadow->nearest(facts) : std::nullopt;
    const ScopeExit restore([site = context.site, operation = context.operation] {
      context.site = site;
      context.operation = operation;
    });
    // The recorder leaves out the views that derivatives take. They belong to that backward pass.
    const Step::Facts* made = twin ? &twin->provenance().facts : nullptr;
    if (made != nullptr && made->operation.name == kDerivative) {
      context.site = made->site;
      context.operation = made->operation;
    } else if (context.operation.name != kDerivative) {
      context.site = twin && matches(*twin, facts) ? made->site : Site();
      context.operation = {};
    }
    tensor =
        make(facts, twin ? StepKind::kAlias : StepKind::kNew, twin ? &*twin : nullptr, nowhere());
  }
  tensor->impl().counter->version = facts.version;
  tensor->provenance().facts.device = facts.device;  // A step in place has said "meta".
  if (facts.is_parameter) find_storage(facts.storage)->holds_parameter = true;
  return *std::move(tensor);
}

Tensor Shadows::get_relaid(const TensorFacts& facts) {
  const ShadowStorage* shadow = find_storage(facts.storage);
  const std::optional<Tensor> tensor = shadow != nullptr ? shadow->at(facts.address) : std::nullopt;
  if (tensor && tensor->dtype() == facts.dtype && tensor->layout() != facts.layout) {
    change_layout_unversioned(*tensor, facts.layout);
    tensor->storage().unwritten.reset();
  }
  return get(facts);
}

Tensor Shadows::make(const TensorFacts& facts, StepKind kind, const Tensor* source,
                     const Where& where) {
  ShadowStorage& shadow = storages_.try_emplace(facts.storage, facts, where).first->second;
  const bool shares_counter = kind == StepKind::kView || kind == StepKind::kAlias;
  Tensor tensor(
      make_ref<TensorImpl>(shadow.storage, Layout(facts.layout), facts.dtype,
                           shares_counter ? source->impl().counter : make_ref<VersionCounter>()));
  if (kind == StepKind::kView) tensor.impl().base = Ref(&source->base().value_or(*source).impl());
  record_step(tensor, kind, source);
  tensor.provenance().facts.device = shadow.device;  // So that a transfer is told as one.
  shadow.add(facts.address, tensor);
  return tensor;
}

}  // namespace tsh::interp::watch
