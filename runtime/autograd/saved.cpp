#include "runtime/autograd/saved.h"

#include "runtime/alias/touch.h"
#include "runtime/autograd/graph.h"
#include "runtime/core/error.h"
#include "runtime/core/warning.h"
#include "runtime/ops/reduce.h"
#include "runtime/print/explain.h"

namespace tsh::autograd {
namespace {

// What the log knows of the writes to a storage after its first `seen`.
struct LaterWrites {
  int64_t count = 0;
  Answer touched = Answer::kNo;
  std::optional<Writer> culprit;  // The first that touched, or else one that may have.
};

LaterWrites writes_since(const Storage& storage, int64_t seen, const Footprint& saved) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr || log->total() <= seen) return {};
  LaterWrites later = {log->total() - seen};
  int64_t recorded = 0;
  int64_t first_touch = INT64_MAX;
  for (const WriteLog::Entry& entry : log->entries()) {
    for (const WriteRecord& record : entry.records) {
      if (record.number <= seen) continue;
      ++recorded;
      const Answer answer = touches(record, saved);
      if (answer == Answer::kYes ? record.number > first_touch
                                 : answer == Answer::kNo || later.culprit)
        continue;
      if (answer == Answer::kYes) first_touch = record.number;
      later.touched = answer;
      later.culprit = {entry.site, entry.operation.name, record.destination};
    }
  }
  if (later.touched == Answer::kNo && recorded < later.count) later.touched = Answer::kUndecided;
  return later;
}

// As after `x.data = x.data.clone()`, which spoils no gradient.
bool hold_same_values(const Tensor& a, const Tensor& b) {
  return a.device() == Device::kMeta || (a.device() == b.device() && equal(a, b));
}

}  // namespace

std::string place_of(Site site) {
  if (quote_site == nullptr) return "";
  const Quote quote = quote_site(site);
  return fmt::format(" on line {}: {}", quote.line, quote.text);
}

std::string writer_text(const Writer& writer) {
  const std::string route = describe_route && writer.through
                                ? " through " + describe_route(*writer.through, writer.site)
                                : "";
  return fmt::format("{}{}{}", writer.operation, route, place_of(writer.site));
}

void note_rebinding(const Tensor& tensor) {
  const State* state = state_if_any(tensor);
  if (state == nullptr || !state->rebinding) return;
  ++state->rebinding->count;
  state->rebinding->data = shallow_copy(tensor, Counter::kShared);
  state->rebinding->site = current_site;
}

SavedTensor::SavedTensor(const Tensor& tensor, Role role, Use use)
    : storage_(tensor.impl().storage),
      layout_(tensor.layout()),
      counter_(tensor.impl().counter),
      version_(tensor.version()),
      writes_(storage_->write_log_if_any() != nullptr ? storage_->write_log().total() : 0),
      dtype_(tensor.dtype()),
      role_(role),
      use_(use) {
  if (role == Role::kResult) return;
  Ref<Rebinding>& shared = state_of(tensor).rebinding;
  if (!shared) shared = make_ref<Rebinding>();
  rebinding_ = shared;
  rebindings_ = shared->count;
}

std::string SavedTensor::saved_by(Site site, std::string_view operation) const {
  return fmt::format("{} saved its {}, of sizes {},{}", operation,
                     role_ == Role::kInput ? "input" : "result", tuple_text(layout_.sizes()),
                     place_of(site));
}

bool SavedTensor::is_spoiled() const {
  return counter_->version != version_ &&
         writes_since(*storage_, writes_, footprint_of(layout_, dtype_)).touched != Answer::kNo;
}

void SavedTensor::require_same_version(Site site, std::string_view operation) const {
  if (counter_->version == version_) return;
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  throw RuntimeError(
      "a tensor that backward needs was modified by an inplace operation: it is at version {}, "
      "but was saved at {}\n{}\nchanged by {}\n{}",
      counter_->version, version_, saved_by(site, operation),
      writer_text(later.culprit.value_or(counter_->last_writer)),
      later.touched != Answer::kNo
          ? "write after backward or to a .clone(), or make a new tensor, as in x = x + y"
          : "that touched none of the saved elements: only the shared version counter is to blame\n"
            "give the saving operation a .clone(), which has a counter of its own");
}

void SavedTensor::warn_of_hidden_write(Site site, std::string_view operation) const {
  if (use_ == Use::kOnlyChecked) return;
  const LaterWrites later = writes_since(*storage_, writes_, footprint_of(layout_, dtype_));
  const bool replaced = was_rebound() && !hold_same_values(as_saved(), get());
  if (!replaced && later.touched == Answer::kNo) return;
  warn({"hidden-write", [&] {
          const std::string writer =
              replaced        ? "given other data" + place_of(rebinding_->site)
              : later.culprit ? "written by " + writer_text(*later.culprit)
                              : "its storage has since had more writes than are recorded";
          return fmt::format(
              "backward uses a saved tensor that {} overwritten where its version counter could "
              "not see\n{}\n{}\n"
              "PyTorch says nothing, and computes the gradient from the new values\n"
              "make the change after backward; a write to the tensor itself, under no_grad, is "
              "checked",
              replaced || later.touched == Answer::kYes ? "was" : "may have been",
              saved_by(site, operation), writer);
        }});
}

Tensor SavedTensor::as_saved() const {
  Tensor tensor(make_ref<TensorImpl>(storage_, Layout(layout_), dtype_, counter_));
  record_step(tensor, StepKind::kAlias, nullptr);
  return tensor;
}

Tensor SavedTensor::get() const { return was_rebound() ? *rebinding_->data : as_saved(); }

}  // namespace tsh::autograd
