#include "runtime/graph/saved_tensor.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/advice.h"
#include "runtime/core/context.h"
#include "runtime/core/facts.h"
#include "runtime/core/overwrites.h"
#include "runtime/core/transfer.h"
#include "runtime/core/uninitialized.h"
#include "runtime/graph/node.h"

namespace tsh::autograd {
namespace {

// What the log knows of the writes to a storage after its first `seen`.
struct LaterWrites {
  int64_t count = 0;
  Answer overwritten = Answer::kNo;
  std::optional<Writer> culprit;  // The first that overwrote an element, or else one that may have.
};

LaterWrites writes_since(const Storage& storage, int64_t seen, const Footprint& saved) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr || log->total() <= seen) return {};
  LaterWrites later = {log->total() - seen};
  int64_t recorded = 0;
  int64_t first_overwrite = INT64_MAX;
  for (const WriteLog::Entry& entry : log->entries()) {
    for (const WriteRecord& record : entry.records) {
      if (record.number <= seen) continue;
      ++recorded;
      const Answer answer = overwrites(record, saved);
      if (answer == Answer::kYes ? record.number > first_overwrite
                                 : answer == Answer::kNo || later.culprit)
        continue;
      if (answer == Answer::kYes) first_overwrite = record.number;
      later.overwritten = answer;
      later.culprit = {entry.site, entry.operation.name, record.destination, record.callers};
    }
  }
  if (later.overwritten == Answer::kNo && recorded < later.count)
    later.overwritten = Answer::kUndecided;
  return later;
}

// Counts them, and says where the first few were saved.
void add_others(std::vector<Fact>& facts, std::span<const SavedTensor* const> others) {
  if (others.empty()) return;
  constexpr size_t kMostListed = 3;
  facts.emplace_back(others.size() == 1
                         ? "1 more saved tensor has changed too"
                         : fmt::format("{} more saved tensors have changed too", others.size()));
  std::vector<Site> listed;
  for (const SavedTensor* other : others) {
    const Node& saver = other->saver();
    if (std::ranges::find(listed, saver.site) != listed.end()) continue;
    listed.push_back(saver.site);
    facts.push_back(fact_on(fmt::format("  saved by {}", saver.operation), "saved", saver.site));
    if (listed.size() == kMostListed) break;
  }
}

}  // namespace

void note_rebinding(const Tensor& tensor) {
  const State* state = state_if_any(tensor);
  if (state == nullptr || !state->changes) return;
  ++state->changes->rebindings;
  state->changes->data = shallow_copy(tensor, Counter::kShared);
  state->changes->rebound_at = context.site;
}

SavedTensor::SavedTensor(const Tensor& tensor, const Node& saver, Role role, Use use,
                         int check_position)
    : saver_(saver),
      storage_(tensor.impl().storage),
      layout_(tensor.layout()),
      counter_(tensor.impl().counter),
      version_(tensor.version()),
      writes_(storage_->write_log_if_any() != nullptr ? storage_->write_log().total() : 0),
      check_position_(check_position),
      dtype_(tensor.dtype()),
      signs_(tensor.signs()),
      role_(role),
      use_(use) {
  if (tensor.is_inference()) refuse_inference_tensor(tensor, "be saved for backward");
  if (use == Use::kRead && tensor.device() != Device::kMeta) watch(*storage_);
  if (is_result()) return;
  as_passed_ = Ref(&step_as_passed(tensor));
  Ref<InputChanges>& shared = state_of(tensor).changes;
  if (!shared) shared = make_ref<InputChanges>();
  shared->tensor = &tensor.impl();
  changes_ = shared;
  rebindings_ = shared->rebindings;
  // A tensor that had no grad_fn when it was saved needs none later.
  if (!passes_for_leaf(tensor)) detachments_ = shared->detachments;
}

void SavedTensor::before_write(const VersionCounter* counter) {
  if (counter == counter_.get() || is_stale()) return;
  if (const Tensor tensor = as_saved(); tensor.fits_storage()) checksum_ = checksum(tensor);
}

bool SavedTensor::may_be_overwritten() const {
  return writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).overwritten != Answer::kNo;
}

// The name of a module's attribute, such as its weight, or empty. The user's line shows only the
// call of the module, so a message has to name what was saved.
std::string SavedTensor::name_in_layer() const {
  const bool is_of_layer = saver_.callers.method != nullptr || context.is_replay;
  return as_passed_ && is_of_layer && context.name_attribute ? context.name_attribute(*as_passed_)
                                                             : "";
}

Fact SavedTensor::saved_by() const {
  std::string name = name_in_layer();
  if (name.empty() && role_ == Role::kParameter && saver_.callers.method != nullptr)
    name = "a parameter";
  const bool is_named = !name.empty();
  const std::string what = is_named ? name : as_passed_ ? "its input" : "its result";
  return fact_on(fmt::format("{} saved {}, of sizes {},", saver_.operation, what,
                             tuple_text((is_named ? as_passed_->facts.layout : layout_).sizes())),
                 "saved", saver_.site, saver_.callers);
}

// Moving the write to after backward is no way out: if it is an optimizer's step, it would then
// apply this graph's gradient too.
std::string SavedTensor::advice(Answer overwritten) const {
  const std::string_view saver = saver_.operation;
  if (role_ == Role::kParameter && overwritten != Answer::kNo)
    return "run the forward pass again after that update, and call backward on the new result";
  if (role_ == Role::kResult)
    return fmt::format("put .clone() right after that {}, so that the write goes to a copy", saver);
  if (role_ == Role::kResultInPlace) {
    return fmt::format(
        "let {0} work on a clone and copy that back, as in t.copy_(t.clone().{0}(…))", saver);
  }
  if (saver_.callers.method != nullptr && !name_in_layer().empty())
    return "call backward before that write, or run the forward pass again after it";
  const std::string clone = clones_text(std::array<const Step*, 1>{as_passed_.get()}, saver_.site);
  return fmt::format("give {} a clone of {}{}", saver, clone.empty() ? "each input" : "that input",
                     clone);
}

void SavedTensor::refuse(std::span<const SavedTensor* const> others, bool ran_again) const {
  if (was_detached()) {
    std::vector<Fact> facts = {"a tensor that backward needs was detached in place", saved_by(),
                               fact_on("detached", "detached", changes_->detached_at)};
    add_others(facts, others);
    throw RuntimeError(Diagnostic(std::move(facts),
                                  "write t = t.detach() instead, which leaves the saved "
                                  "tensor its history"));
  }
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  std::vector<Fact> facts = {
      fmt::format("a tensor that backward needs was modified by an inplace operation: it is at "
                  "version {}, but was saved at {}",
                  counter_->version, version_),
      saved_by(), writer_fact("changed by", later.culprit.value_or(counter_->last_writer))};
  if (later.overwritten == Answer::kNo) {
    facts.emplace_back(
        "that touched none of the saved elements: only the shared version counter is to blame");
  }
  add_others(facts, others);
  if (ran_again && role_ == Role::kParameter) {
    facts.emplace_back(
        "that line has run again since, so this graph reaches back into an earlier step");
    throw RuntimeError(
        Diagnostic(std::move(facts),
                   ".detach() what is carried from one step to the next, such as a hidden state"));
  }
  throw RuntimeError(Diagnostic(std::move(facts), advice(later.overwritten)));
}

bool SavedTensor::is_later_run_of(const SavedTensor& other) const {
  return saver_.site == other.saver_.site && storage_ == other.storage_ &&
         version_ > other.version_;
}

// Whether the elements differ from those that were saved. Checksums decide where there are values.
// On meta the write log decides, and after `x.data = y`, whether y was computed or only copied.
Answer SavedTensor::has_other_values() const {
  if (!checksum_) {
    const Answer overwritten =
        writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).overwritten;
    if (!was_rebound() || overwritten != Answer::kNo) return overwritten;
    if (storage_->device() == Device::kMeta) {
      const Step* origin = origin_of_storage(get());
      const bool is_computed = origin != nullptr && origin->facts.kind == StepKind::kComputed;
      return is_computed ? Answer::kUndecided : Answer::kNo;
    }
  }
  return checksum(get()) == (checksum_ ? *checksum_ : checksum(as_saved())) ? Answer::kNo
                                                                            : Answer::kYes;
}

Fact SavedTensor::hidden_change() const {
  if (was_rebound()) return fact_on("given other data", "changed", changes_->rebound_at);
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  if (later.culprit) return writer_fact("written by", *later.culprit);
  if (const WriteLog::Move* move = storage_->write_log().last_move();
      move != nullptr && later.overwritten == Answer::kNo)
    return fact_on("its storage was shrunk, and grown again", "changed", move->site);
  return "its storage has since had more writes than are recorded";
}

void SavedTensor::check_elements() const {
  if (use_ == Use::kOnlyChecked) return;
  if (was_rebound() || storage_->write_log_if_any() != nullptr || storage_->unwritten) {
    const Tensor now = get();
    const auto with_saver = [&](Diagnostic diagnostic) {
      diagnostic.facts.insert(diagnostic.facts.begin() + 1, saved_by());
      return diagnostic;
    };
    if (!now.fits_storage())
      throw RuntimeError(with_saver(out_of_bounds(now.layout(), now.dtype(), now.storage())));
    if (const std::optional<UnwrittenElement> element = find_unwritten(now)) {
      return warn({kUninitializedTag,
                   [&] { return with_saver(uninitialized_read("backward", now, *element)); }});
    }
  }
  const Answer changed = has_other_values();
  if (changed == Answer::kNo) return;
  warn({"hidden-write", [&] {
          return Diagnostic(
              {fmt::format("backward uses a saved tensor that {} overwritten where its version "
                           "counter could not see",
                           changed == Answer::kYes ? "was" : "may have been"),
               saved_by(), hidden_change(),
               "PyTorch says nothing, and computes the gradient from the new values"},
              advice(Answer::kYes));
        }});
}

Tensor SavedTensor::as_saved() const {
  Tensor tensor(make_ref<TensorImpl>(storage_, Layout(layout_), dtype_, counter_));
  tensor.impl().signs = signs_;
  record_step(tensor, StepKind::kAlias, nullptr);
  return tensor;
}

Tensor SavedTensor::get() const { return was_rebound() ? *changes_->data : as_saved(); }

Tensor SavedTensor::unpack() const {
  if (is_stale()) refuse({});
  check_elements();
  if (changes_ && changes_->tensor != nullptr) return Tensor(Ref(changes_->tensor));
  Ref<Node> history;
  if (is_result()) {
    history = Ref(const_cast<Node*>(&saver_));
    if (saver_.kind == Node::Kind::kFunction) history = output_node(history, piece);
  } else if (inputs != 0) {
    history = saver_.inputs[std::countr_zero(inputs)].node;
  }
  Tensor tensor = get();
  if (history && is_inexact(dtype_) &&
      (is_result() || same(history->shape.sizes(), tensor.sizes())))
    set_grad_fn(tensor, std::move(history));
  return tensor;
}

Role role_of_input(const Tensor& tensor) {
  const Tensor root = tensor.base().value_or(tensor);
  return requires_grad(root) && passes_for_leaf(root) ? Role::kParameter : Role::kInput;
}

}  // namespace tsh::autograd
