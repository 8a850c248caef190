#include "interp/watch/failures.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "interp/explore/names.h"
#include "interp/explore/report.h"
#include "interp/watch/repro.h"
#include "interp/watch/writes.h"
#include "runtime/io/safetensors_rules.h"
#include "runtime/ops/reshape.h"

namespace tsh::interp::watch {
namespace {

constexpr size_t kMostCaught = 8;

bool says(std::string_view message, std::string_view words) {
  return message.find(words) != std::string_view::npos;
}

std::optional<Diagnostic> refusal_of(const std::function<void()>& refuse) {
  try {
    refuse();
    return std::nullopt;
  } catch (const Error& error) {
    return error.diagnostic() ? *error.diagnostic() : Diagnostic(error.what());
  }
}

// From "…: [torch.FloatTensor [8, 1]], which is …, is at version 2; expected version 1 instead."
struct StaleTensor {
  explicit StaleTensor(const std::string& message)
      : version(number_after(message, "is at version ")),
        expected(number_after(message, "expected version ")) {
    const size_t end = message.find("]]");
    const size_t start = message.rfind('[', end);
    for (const int64_t size : Record::parse(message.substr(start, end + 1 - start)))
      sizes.push_back(size);
  }

  static int64_t number_after(const std::string& message, std::string_view lead) {
    return std::stoll(message.substr(message.rfind(lead)).substr(lead.size()));
  }

  DimVector sizes;
  int64_t version;
  int64_t expected;
};

// Autograd refuses these writes before any dispatch mode sees them, so only the message tells of
// them.
struct AutogradRefusal {
  std::string_view words;
  bool is_of_view;
  ViewKind view_kind;
};

constexpr auto kAutogradRefusals = std::to_array<AutogradRefusal>({
    {"a view of a leaf Variable that requires grad is being used", true, ViewKind::kPlain},
    {"a leaf Variable that requires grad is being used", false, ViewKind::kPlain},
    {"view was created in no_grad mode", true, ViewKind::kUnderNoGrad},
    {"function that returns multiple views", true, ViewKind::kOneOfMany},
});

// The tensors that the code at a site may be about, the likeliest first.
std::vector<Tensor> tensors_at(Site site, const Replay& replay, const Interpreter& interpreter) {
  std::vector<Named> names = NameSearch().in_scope(interpreter);
  std::erase_if(names, [&](const Named& named) { return !mentions(site, named.name); });
  std::ranges::stable_sort(names, {},
                           [&](const Named& named) { return text_of(site).find(named.name); });
  std::vector<Tensor> tensors;
  if (const auto& latest = replay.latest_result();
      latest && site.contains(latest->provenance().facts.site))
    tensors.push_back(*latest);
  for (const Named& named : names) tensors.push_back(named.tensor);
  return tensors;
}

// A new tensor with the same storage, layout and provenance, whose autograd state can be set
// without changing the original's.
Tensor without_autograd_state(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  Tensor twin(make_ref<TensorImpl>(impl.storage, Layout(impl.layout), impl.dtype, impl.counter));
  twin.impl().provenance.set(Ref(&tensor.provenance()));
  return twin;
}

// The refusal of the first tensor that a call reads or writes, and that ends past its storage.
std::optional<Diagnostic> refusal_of_dangling(const Operator& op, const Call& call,
                                              std::span<const Tensor> arguments) {
  // What an operator outside aten does with its arguments is not known.
  const bool asks_only_layout = (op.name.starts_with("is_") && op.name != "is_nonzero") ||
                                op.name.starts_with("sym_") || op.name.starts_with("_has_");
  if (!op.effect || asks_only_layout) return std::nullopt;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Call::Argument& argument = call.arguments[i];
    // PyTorch may resize an `out` first.
    if (!op.reads(call, argument) || op.parameters.at(argument.parameter).name == "out") continue;
    if (auto refusal = refusal_of([&] { arguments[i].require_in_bounds(); })) return refusal;
  }
  return std::nullopt;
}

std::optional<Diagnostic> refusal_by_safetensors(const Record& names,
                                                 std::span<const Value> entries) {
  std::vector<io::NamedTensor> tensors;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (const std::optional<Tensor> tensor = explored_tensor(entries[i]))
      tensors.push_back({names.at(i), *tensor, /*stands_in=*/true});
  }
  return refusal_of([&] { io::check_saveable(tensors); });
}

// The recorder sees no array, so this cannot say which line reversed it.
Diagnostic refusal_of_negative_stride() {
  return {{"a tensor cannot have a negative stride, and the array has one",
           "[::-1], np.flip, np.fliplr, np.flipud and np.rot90 reverse an array without a copy"},
          "pass array.copy() or np.ascontiguousarray(array), or reverse the tensor with flip"};
}

}  // namespace

void Failures::add(Failure failure) {
  std::erase_if(caught_, [&](const Failure& earlier) { return earlier.where == failure.where; });
  if (caught_.size() == kMostCaught) caught_.pop_front();
  caught_.push_back(std::move(failure));
}

void Failures::add_failed_call(const Record& record) {
  Words words(record.at("call").get_ref<const std::string&>());
  const Call call = read_call(words);
  const std::vector<Tensor> arguments = replay_.begin(call);
  Failure failure = {record.at("message"), &replay_.places.at(call.where)};
  if (says(failure.message, "out of bounds for storage")) {
    failure.explanation = refusal_of([&] { arguments.at(0).require_in_bounds(); });
  } else if (const Record& given = record.at("sizes"); given.is_array()) {
    DimVector sizes;
    for (const int64_t size : given) sizes.push_back(size);
    const Tensor& tensor = arguments.at(0);
    failure.explanation = refusal_of([&] { view(tensor, sizes); });
    failure.script = repro_of_view(tensor, sizes);
  } else if (says(failure.message, "a single memory location")) {
    const Operator& op = replay_.operator_of(call);
    for (size_t i = 0; i < arguments.size() && !failure.explanation; ++i) {
      if (!op.is_written(call.arguments[i])) continue;
      const PlannedWrite write(op, call, arguments, i);
      failure.explanation = refusal_of([&] { write.replay(PlannedWrite::Verdict::kRefused); });
      failure.script = repro_of_write(write, /*is_refused=*/true);
    }
  }
  if (failure.explanation) add(std::move(failure));
}

void Failures::add_stale(const Record& record) {
  Failure failure = {record.at("message"), &replay_.places.at(record.at("where"))};
  const StaleTensor named(failure.message);
  std::vector<Use> stale;  // The one that PyTorch names is first.
  bool has_named = false;
  for (const Record& node : record.at("nodes")) {
    const StaleTensor refused(node.at(1));
    const Use* use = replay_.uses.refused_by(node.at(0), refused.sizes, refused.expected);
    if (use == nullptr || std::ranges::count(stale, use->saved, &Use::saved) > 0) continue;
    const bool is_named = !has_named && node.at(1) == failure.message;
    stale.insert(is_named ? stale.begin() : stale.end(), *use);
    has_named |= is_named;
  }
  // A pass inside this one, as checkpointing starts, has met the error first and knows its graph.
  if (!has_named && !caught_.empty() && caught_.back().message == failure.message) return;
  if (const Use* use =
          has_named ? nullptr
                    : replay_.uses.likeliest_refused(named.sizes, named.expected, named.version)) {
    stale.insert(stale.begin(), *use);
    has_named = true;
  }
  const bool ran_again = has_named && replay_.uses.ran_again(stale.front());
  failure.refuse = [stale, has_named, named, ran_again] {
    if (!has_named) {
      throw RuntimeError(
          "a tensor of sizes {} that backward needs was modified by an inplace operation: it is at "
          "version {}, but was saved at {}\nthe operation that saved it, or the write, was not "
          "seen\nhelp: torch.autograd.set_detect_anomaly(True) names the line that saved it",
          tuple_text(named.sizes), named.version, named.expected);
    }
    std::vector<const autograd::SavedTensor*> others;
    for (const Use& use : std::span(stale).subspan(1)) others.push_back(use.saved.get());
    stale.front().tensor.impl().counter->version = named.version;
    stale.front().saved->refuse(others, ran_again);
  };
  failure.where->enter();
  failure.explanation = refusal_of(failure.refuse);
  if (has_named) failure.script = repro_of_overwritten(stale.front(), /*is_hidden=*/false);
  add(std::move(failure));
}

void Failures::add_second_pass(const Record& record, const Interpreter& interpreter) {
  Failure failure = {record.at("message"), &replay_.places.at(record.at("where"))};
  failure.refuse = [pass = replay_.passes.find_earlier(record), &interpreter] {
    throw RuntimeError(pass.explain(interpreter));
  };
  failure.where->enter();
  failure.explanation = refusal_of(failure.refuse);
  failure.script = repro_of_second_pass();
  add(std::move(failure));
}

void Failures::explain_dangling(const Record& record) {
  Words words(record.at("call").get_ref<const std::string&>());
  const Call call = read_call(words);
  const std::vector<Tensor> arguments = replay_.begin(call);
  std::optional<Diagnostic> refusal =
      refusal_of_dangling(replay_.operator_of(call), call, arguments);
  const Where& where = replay_.current_where();
  if (!refusal || std::ranges::count(dangling_, where.site) > 0) return;
  refusal->facts.emplace_back(fmt::format("PyTorch is about to run {} on it, and may crash",
                                          replay_.operator_of(call).name));
  dangling_.push_back(where.site);
  has_explained_ = true;
  findings_.add_error(*std::move(refusal), where, "");
}

std::optional<Failures::Failure> Failures::refusal_by_autograd(
    const std::string& message, const Where& where, const Interpreter& interpreter) const {
  const auto* kind = std::ranges::find_if(
      kAutogradRefusals, [&](const AutogradRefusal& known) { return says(message, known.words); });
  if (kind == kAutogradRefusals.end()) return std::nullopt;
  const std::vector<Tensor> candidates = tensors_at(where.site, replay_, interpreter);
  const auto found = std::ranges::find_if(candidates, [&](const Tensor& tensor) {
    return kind->is_of_view ? tensor.base().has_value() : is_trainable_leaf(tensor);
  });
  context.site = {};
  const Tensor culprit =
      found != candidates.end()
          ? *found
          : Tensor::allocate({}, Dtype::kFloat32, Device::kMeta, kernels::Contents::kAnything);
  const Tensor tensor = without_autograd_state(culprit);
  const Tensor root =
      kind->is_of_view ? without_autograd_state(culprit.base().value_or(culprit)) : tensor;
  autograd::state_of(root).requires_grad = true;
  if (kind->is_of_view) {
    tensor.impl().base = Ref(&root.impl());
    tensor.impl().view_kind = kind->view_kind;
    tensor.impl().view_version = static_cast<uint32_t>(tensor.version() - 1);
  }

  where.enter();
  begin_operation(where.spelling_of("this line"));
  const bool is_use_after_write = says(message, "its base or another view of its base");
  return Failure{message, &where, refusal_of([&] {
                   if (is_use_after_write) autograd::grad_fn(tensor);
                   autograd::check_writable(tensor);
                 }),
                 repro_of_refusal(kind->is_of_view, kind->view_kind, is_use_after_write)};
}

void Failures::explain_uncaught(const Record& record, const Interpreter& interpreter,
                                std::span<const Value> entries) {
  const std::string message = record.at("message");
  const std::string error_class = escape_controls(record.at("class").get<std::string>());
  const Where& where = replay_.places.at(record.at("where"));
  std::optional<Failure> failure;
  if (const auto found = std::find_if(caught_.rbegin(), caught_.rend(),
                                      [&](const Failure& one) { return one.message == message; });
      found != caught_.rend()) {
    failure = std::move(*found);
    failure->where->enter();
    if (failure->refuse) failure->explanation = refusal_of(failure->refuse);
  } else if (!entries.empty()) {
    failure = {message, &where, refusal_by_safetensors(record.at("entries"), entries)};
  } else if (says(message, "stride in the given numpy array is negative")) {
    failure = {message, &where, refusal_of_negative_stride()};
  } else {
    failure = refusal_by_autograd(message, where, interpreter);
  }
  caught_.clear();
  if (failure && failure->explanation) {
    has_explained_ = true;
    findings_.add_error(*std::move(failure->explanation), *failure->where, failure->script,
                        error_class);
  } else if (std::ranges::count(dangling_, where.site) == 0) {
    unexplained_class_ = error_class;
    unexplained_site_ = where.is_installed && where.caller != Site() ? where.caller : where.site;
  }
}

std::string Failures::unexplained() const {
  if (unexplained_site_ == Site()) return unexplained_class_;
  return fmt::format("{} on {}", unexplained_class_, shown_line(unexplained_site_));
}

void Failures::show_caught() const {
  for (const Failure& failure : caught_) {
    if (failure.explanation)
      findings_.show_note("an error that was caught: " + failure.explanation->text(),
                          failure.where->site);
  }
}

}  // namespace tsh::interp::watch
