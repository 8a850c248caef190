#include "interp/watch/shared_memory.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <utility>

#include "interp/eval/scope_exit.h"
#include "interp/explore/names.h"
#include "interp/explore/reports.h"
#include "runtime/core/write_log.h"

namespace tsh::interp::watch {
namespace {

// Moves a layout by `start` bytes. If that is no whole number of elements, it is given in bytes.
void shift_layout(Layout& layout, Dtype& dtype, int64_t start) {
  if (start % element_size(dtype) != 0) {
    split_elements(layout, element_size(dtype));
    dtype = Dtype::kUInt8;
  }
  layout.offset += start / element_size(dtype);
}

// One of the explorer's functions, whose report is edited before it is shown.
class AmendedReport final : public Callable {
 public:
  using Edit = std::function<void(std::string& report, std::span<const Named> tensors)>;

  AmendedReport(Value original, Explorer& explorer, Edit edit)
      : original_(std::move(original)), explorer_(explorer), edit_(std::move(edit)) {}

  std::string_view name() const override { return original_.as<Callable>().name(); }

  Value call(const Arguments& arguments) const override {
    std::string report;
    {
      const ScopeExit restore([this, usual = explorer_.output] { explorer_.output = usual; });
      explorer_.output = [&](std::string_view text) { report += text; };
      original_.as<Callable>().call(arguments);
    }
    std::vector<Named> tensors;
    for (const std::span<const Value> values : {arguments.positional, arguments.keyword_values}) {
      for (const Value& value : values)
        std::ranges::move(NameSearch().inside("", value), std::back_inserter(tensors));
    }
    edit_(report, tensors);
    explorer_.output(report);
    return Value::none();
  }

 private:
  Value original_;
  Explorer& explorer_;
  Edit edit_;
};

}  // namespace

void SharedMemory::load(const Record& rows) {
  const std::map<uint64_t, Ref<Storage>> earlier = std::exchange(joints_, {});
  parts_.clear();
  exposed_numbers_.clear();
  exposed_ids_.clear();
  steps_.clear();
  tensors_.clear();
  part_of_twin_.clear();

  std::vector<Extent> extents;
  for (const Record& row : rows) {
    const uint64_t begin = row.at(1);
    extents.push_back({row.at(0), begin, begin + row.at(2).get<uint64_t>(), row.at(3)});
    if (extents.back().is_exposed) exposed_numbers_.insert(extents.back().storage);
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  for (auto first = extents.begin(), last = first; first != extents.end(); first = last) {
    uint64_t end = first->end;
    for (++last; last != extents.end() && last->begin < end; ++last) end = std::max(end, last->end);
    if (last - first > 1) join({first, last}, earlier);
  }
}

// `extents` ascend by address.
void SharedMemory::join(std::span<const Extent> extents,
                        const std::map<uint64_t, Ref<Storage>>& earlier) {
  const ScopeExit restore(
      [site = context.site, callers = context.callers, operation = context.operation] {
        context.site = site;
        context.callers = callers;
        context.operation = operation;
      });
  const uint64_t oldest = std::ranges::min(extents, {}, &Extent::storage).storage;
  const uint64_t begin = extents.front().begin;
  const auto nbytes = static_cast<int64_t>(std::ranges::max(extents, {}, &Extent::end).end - begin);
  const ShadowStorage* shadow = shadows_.find_storage(oldest);
  context.site = shadow != nullptr ? shadow->storage->site() : Site();

  const auto known = earlier.find(oldest);
  const Ref<Storage> joint =
      known != earlier.end() ? known->second
                             : make_ref<Storage>(0, Device::kMeta, kernels::Contents::kAnything);
  joint->resize(nbytes);
  joint->forget_writes();
  joints_[oldest] = joint;
  exposed_ids_.insert(joint->id());
  for (const Extent& extent : extents)
    parts_[extent.storage] = {joint, static_cast<int64_t>(extent.begin - begin)};
  copy_writes(extents, *joint);
}

void SharedMemory::copy_writes(std::span<const Extent> extents, Storage& joint) {
  std::vector<std::pair<const WriteLog::Entry*, const Part*>> entries;
  for (const Extent& extent : extents) {
    const ShadowStorage* shadow = shadows_.find_storage(extent.storage);
    if (shadow == nullptr || shadow->storage->write_log_if_any() == nullptr) continue;
    for (const WriteLog::Entry& entry : shadow->storage->write_log_if_any()->entries())
      entries.emplace_back(&entry, &parts_.at(extent.storage));
  }
  std::ranges::stable_sort(entries, {}, [](const auto& one) { return one.first->operation.call; });
  for (const auto& [entry, part] : entries) {
    context.site = entry->site;
    context.operation = entry->operation;
    std::vector<WriteRecord> records = entry->records;
    std::ranges::sort(records, {}, &WriteRecord::number);
    // The oldest record stands in for the runs that are only counted. The later ones displace it.
    for (int64_t i = std::ssize(records) - entry->count; i < std::ssize(records); ++i) {
      const WriteRecord& record = records[std::max(i, int64_t{0})];
      const Ref<Step> destination = twin_of(*record.destination, *part);
      const Coverage::Kind kind = record.coverage.kind;
      const bool stays_valid = kind == Coverage::Kind::kAll ||
                               (kind == Coverage::Kind::kTriangle &&
                                destination->facts.dtype == record.destination->facts.dtype);
      context.callers = record.callers;
      joint.write_log().add(*destination, stays_valid ? Coverage(record.coverage)
                                                      : Coverage{Coverage::Kind::kUnknown});
    }
  }
}

Ref<Step> SharedMemory::twin_of(Step& step, const Part& part) {
  if (const auto known = steps_.find(&step); known != steps_.end()) return known->second.second;
  Step::Facts facts = step.facts;
  shift_layout(facts.layout, facts.dtype, part.start);
  facts.storage_id = part.joint->id();
  facts.storage_nbytes = part.joint->nbytes();
  const bool has_parent_here =
      step.parent && step.parent->facts.storage_id == step.facts.storage_id;
  Ref twin = make_ref<Step>(facts, has_parent_here ? twin_of(*step.parent, part) : step.parent);
  twin->forgotten = step.forgotten;
  steps_.try_emplace(&step, Ref(&step), twin);
  return twin;
}

Tensor SharedMemory::twin_of(const Tensor& shadow, const Part& part) {
  const TensorImpl& impl = shadow.impl();
  if (const auto known = tensors_.find(&impl); known != tensors_.end()) return known->second.second;
  Layout layout = impl.layout;
  Dtype dtype = impl.dtype;
  shift_layout(layout, dtype, part.start);
  Tensor twin(make_ref<TensorImpl>(part.joint, std::move(layout), dtype, impl.counter));
  twin.impl().provenance.set(twin_of(shadow.provenance(), part));
  if (const std::optional<Tensor> base = shadow.base())
    twin.impl().base = Ref(&(base->shares_storage(shadow) ? twin_of(*base, part) : *base).impl());
  tensors_.try_emplace(&impl, shadow, twin);
  return twin;
}

Tensor SharedMemory::joined(const Tensor& shadow, uint64_t storage) {
  if (exposed_numbers_.contains(storage)) exposed_ids_.insert(shadow.storage().id());
  const auto part = parts_.find(storage);
  if (part == parts_.end()) return shadow;
  Tensor twin = twin_of(shadow, part->second);
  part_of_twin_[&twin.impl()] = storage;
  return twin;
}

void SharedMemory::hide_parts() {
  for (const auto& [number, part] : parts_) {
    const ShadowStorage* shadow = shadows_.find_storage(number);
    if (shadow == nullptr) continue;
    hidden_.push_back({shadow->storage, shadow->storage->nbytes(), shadow->storage->site()});
    shadow->storage->resize(0);
  }
}

void SharedMemory::restore_parts() {
  const ScopeExit restore([site = context.site] { context.site = site; });
  for (const Hidden& hidden : std::exchange(hidden_, {})) {
    context.site = hidden.site;
    hidden.storage->resize(hidden.nbytes);
  }
}

void SharedMemory::amend_reports(Session& session) const {
  const auto amend = [&](std::string_view name, AmendedReport::Edit edit) {
    Library& library = session.library();
    library.define(name, make_ref<AmendedReport>(library.find_builtin(Symbol(name)),
                                                 session.explorer(), std::move(edit)));
  };
  amend("writes", [this](std::string& report, std::span<const Named> tensors) {
    const auto is_exposed = [&](const Named& named) {
      return exposed_ids_.contains(named.tensor.storage().id());
    };
    if (std::ranges::none_of(tensors, is_exposed)) return;
    report +=
        "  NumPy or other code may also reach this memory, and its writes are not seen,\n"
        "  nor those through a tensor of that memory that has since been freed\n";
  });
  amend("overlap", [this](std::string& report, std::span<const Named> tensors) {
    if (tensors.size() != 2 || !tensors[0].tensor.shares_storage(tensors[1].tensor)) return;
    const auto part_of = [&](const Named& named) {
      const auto found = part_of_twin_.find(&named.tensor.base().value_or(named.tensor).impl());
      const auto own = part_of_twin_.find(&named.tensor.impl());
      return own != part_of_twin_.end()     ? own->second
             : found != part_of_twin_.end() ? found->second
                                            : 0;
    };
    if (part_of(tensors[0]) == part_of(tensors[1])) return;
    // The report ends with PyTorch's verdict on tensors of one storage, which these are not.
    if (const size_t verdict = report.rfind(kVerdictLabel); verdict != std::string::npos)
      report.erase(report.rfind('\n', verdict) + 1);
    report +=
        "  PyTorch has two storages for this memory, as after two calls of from_numpy,\n"
        "  so neither its overlap check nor its version counters relate these tensors\n";
  });
}

}  // namespace tsh::interp::watch
