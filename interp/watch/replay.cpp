#include "interp/watch/replay.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "interp/watch/repro.h"
#include "interp/watch/writes.h"
#include "runtime/gate/relayout.h"
#include "runtime/gate/write_gate.h"

namespace tsh::interp::watch {
namespace {

// These reshape each factor separately before they multiply, so their operations belong to one call
// even where they do not build on each other.
constexpr auto kProducts =
    std::to_array<std::string_view>({"matmul", "linear", "einsum", "tensordot"});

// The argument that `why` follows: the first that has the result's rank, and so is no bias, and if
// the result is channels-last, the first that can have made it so.
const Tensor* source_among(std::span<const Tensor> arguments, const Layout& result) {
  const auto fitness = [&](const Tensor& argument) {
    const bool has_rank = argument.rank() == result.rank();
    return std::pair(has_rank,
                     has_rank && suggested_format(argument.layout()) == suggested_format(result));
  };
  return arguments.empty() ? nullptr : &*std::ranges::max_element(arguments, {}, fitness);
}

}  // namespace

void Replay::add_operator(const Record& record) {
  operators_.try_emplace(record.at("number"), record);
}

// Nothing marks the end of the user's call. A loop can come back to one place with nothing between,
// so the place is not enough: an operation also has to build on what the call has made so far.
bool Replay::continues_call(const Call& call, const Where& where) {
  if (&where != where_) return false;
  if (has_multiplied_ && !operator_of(call).is_view && operator_of(call).family != "clone" &&
      where.name == "matmul")
    return false;
  if (!has_multiplied_ && std::ranges::count(kProducts, where.name) > 0) return true;
  return std::ranges::any_of(call.arguments, [&](const Call::Argument& argument) {
    const std::optional<Tensor> tensor = shadows.find(argument.facts);
    return tensor && tensor->provenance().facts.operation.call == context.operation.call;
  });
}

// Whether it is PyTorch's own work in backward, and not a hook's or a Function's.
bool Replay::is_derivative(const Call& call) const {
  const Site site = places.at(call.where).site;
  return call.phase == Phase::kBackward &&
         (site == Site() || backward_sites_.contains({site.begin, site.end}));
}

std::vector<Tensor> Replay::begin(const Call& call) {
  const Operator& op = operator_of(call);
  const bool is_backward = call.phase == Phase::kBackward;
  const Where& where = is_backward && call.where == 0 ? *backward_ : places.at(call.where);
  const std::string_view name = is_derivative(call) ? kDerivative : where.spelling_of(op.name);
  if (continues_call(call, where)) {
    context.operation.name = name;
  } else {
    end_call();
    begin_operation(name);
  }
  if (!is_backward) {
    // Each thread numbers its own nodes.
    if (&where != where_ || call.sequence < nodes_.end)
      nodes_.first = std::min(nodes_.end, call.sequence);
    nodes_.end = call.sequence;
    passes.note_nodes(call.sequence, where);
  } else {
    passes.note_running(call.sequence);
  }
  where_ = &where;
  where.enter();

  std::vector<Tensor> arguments;
  arguments.reserve(call.arguments.size());
  for (const Call::Argument& argument : call.arguments) {
    if (op.name == "set_" && op.is_written(argument)) {
      const std::optional<Tensor> source = call.arguments.size() > 1
                                               ? std::optional(shadows.get(call.arguments[1].facts))
                                               : std::nullopt;
      shadows.make(argument.facts, StepKind::kRebound, source ? &*source : nullptr, where);
    } else if (op.name == "lift_fresh" && shadows.find_storage(argument.facts.storage) == nullptr) {
      // torch.tensor and from_numpy make their results unseen, and then show them.
      shadows.make(argument.facts, StepKind::kNew, nullptr, where);
    }
    arguments.push_back(op.is_written(argument) ? shadows.get_relaid(argument.facts)
                                                : shadows.get(argument.facts));
  }
  return arguments;
}

void Replay::run(const Call& call) {
  std::vector<Tensor> arguments = begin(call);
  const Operator& op = operator_of(call);
  lost_writes_.note_call(*where_);
  note_reads(call);
  std::vector<Tensor> results;
  results.reserve(call.results.size());
  for (const TensorFacts& result : call.results) {
    results.push_back(make_result(call, result, arguments));
    if (call.results.size() > 1) results.back().provenance().facts.is_one_of_several = true;
  }
  if (!results.empty()) latest_result_ = results.front();
  if (op.name == "cat" && !results.empty()) note_if_regrown(results.front());
  has_multiplied_ |= op.is_product;
  if (op.is_product && arguments.size() >= 2 && !results.empty())
    copies_.note_product(arguments[arguments.size() - 2], arguments.back(), results.front());
  note_writes(call, arguments);
  if (call.phase != Phase::kBackward && !op.is_view) note_uses(call, arguments, results);
}

void Replay::note_reads(const Call& call) {
  const Operator& op = operator_of(call);
  for (const Call::Argument& argument : call.arguments) {
    if (!op.reads(call, argument)) continue;
    lost_writes_.note_read(argument.facts.storage);
    const Use* use = call.phase == Phase::kBackward
                         ? uses.read_by(call.sequence, argument.facts, is_derivative(call))
                         : nullptr;
    if (use == nullptr) continue;
    findings_.check(
        *backward_, [&] { return repro_of_overwritten(*use, /*is_hidden=*/true); },
        [&] { use->saved->check_elements(); });
  }
}

void Replay::note_writes(const Call& call, std::span<Tensor> arguments) {
  const Operator& op = operator_of(call);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!op.is_written(call.arguments[i])) continue;
    const uint64_t storage = call.arguments[i].facts.storage;
    const ShadowStorage& shadow = *shadows.find_storage(storage);
    // What a call writes to its own result or scratch space is part of making that.
    if (op.is_relayout || shadow.made_in_call == context.operation.call) {
      count_write(arguments[i]);
      continue;
    }
    const PlannedWrite write(op, call, arguments, i);
    const auto replay = [&] { write.replay(PlannedWrite::Verdict::kAccepted); };
    if (is_derivative(call)) {
      replay();
    } else {
      findings_.check(*where_, [&] { return repro_of_write(write); }, replay);
      lost_writes_.note_write(storage, shadow, arguments[i], *where_);
    }
  }
}

Tensor Replay::make_result(const Call& call, const TensorFacts& result,
                           std::span<const Tensor> arguments) {
  const Operator& op = operator_of(call);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TensorFacts& argument = call.arguments[i].facts;
    if (argument.storage != result.storage) continue;
    if (argument.address == result.address) return arguments[i];
    // .data arrives as detach, and only afterwards gets a version counter of its own.
    const bool is_untracked = op.name.find("unsafe_") != std::string::npos ||
                              (op.name == "detach" && where_->name == "data");
    const bool is_alias =
        op.name == "detach" || (op.name == "view" && result.dtype != argument.dtype);
    Tensor view = shadows.make(result,
                               is_untracked ? StepKind::kUntrackedAlias
                               : is_alias   ? StepKind::kAlias
                                            : StepKind::kView,
                               &arguments[i], *where_);
    copies_.note_view(view);
    return view;
  }
  if (shadows.find_storage(result.storage) != nullptr) return shadows.get(result);
  if (arguments.empty() || op.result_kind == StepKind::kNew)
    return shadows.make(result, StepKind::kNew, nullptr, *where_);
  if (call.phase == Phase::kBackward || !is_hidden_copy(op, call, result, *where_)) {
    const bool is_computed = op.result_kind == StepKind::kComputed;
    const StepKind kind = op.is_view ? StepKind::kCopy : op.result_kind;
    return shadows.make(result, kind,
                        is_computed ? source_among(arguments, result.layout) : &arguments[0],
                        *where_);
  }
  Tensor copy = shadows.make(result, StepKind::kForcedCopy, &arguments[0], *where_);
  copies_.add(copy, arguments[0]);
  return copy;
}

void Replay::note_uses(const Call& call, std::span<const Tensor> arguments,
                       std::span<const Tensor> results) {
  NodeRange nodes = nodes_;
  // A Function's node was made just before its forward method began.
  if (call.phase == Phase::kFunction && nodes.end > 0) nodes.first = nodes.end - 1;
  if (nodes.first == nodes.end) return;
  if (call.phase == Phase::kFunction && where_->caller != Site())
    return note_uses_by_function(call, arguments, results, nodes);
  using autograd::Role;
  // If the code goes on with what the call returns, it can be advised as for any other result.
  const Role written = where_->drops_result ? Role::kResultInPlace : Role::kResult;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Call::Argument& argument = call.arguments[i];
    const bool is_parameter = shadows.find_storage(argument.facts.storage)->holds_parameter;
    uses.add(argument.facts.storage, arguments[i],
             operator_of(call).is_written(argument) ? written
             : is_parameter                         ? Role::kParameter
                                                    : Role::kInput,
             nodes);
  }
  for (size_t i = 0; i < results.size(); ++i)
    uses.add(call.results[i].storage, results[i], Role::kResult, nodes);
}

// The operations in a Function's forward method save nothing. It is the call of `apply` that does.
void Replay::note_uses_by_function(const Call& call, std::span<const Tensor> arguments,
                                   std::span<const Tensor> results, NodeRange nodes) {
  const ScopeExit restore([this, operation = context.operation] {
    where_->enter();
    context.operation = operation;
  });
  context.site = where_->caller;
  context.callers = {};
  context.operation.name = "apply";
  const auto add = [&](uint64_t storage, const Tensor& tensor) {
    using enum autograd::Role;
    const ShadowStorage& shadow = *shadows.find_storage(storage);
    uses.add(storage, tensor,
             shadow.made_at.caller == where_->caller ? kResult
             : shadow.holds_parameter                ? kParameter
                                                     : kInput,
             nodes);
  };
  for (size_t i = 0; i < arguments.size(); ++i) add(call.arguments[i].facts.storage, arguments[i]);
  for (size_t i = 0; i < results.size(); ++i) add(call.results[i].storage, results[i]);
}

void Replay::free(uint64_t storage) {
  lost_writes_.note_free(storage);
  uses.forget(storage);
  shadows.free(storage);
}

void Replay::rebind(const Record& record) {
  Words words(record.at("tensors").get_ref<const std::string&>());
  const TensorFacts before = read_tensor(words);
  const TensorFacts given = read_tensor(words);
  end_call();
  places.at(record.at("where")).enter();
  begin_operation("data");
  const Tensor tensor = shadows.get(before);
  rebind_unversioned(tensor, shadows.get(given));
  autograd::note_rebinding(tensor);
  shadows.find_storage(before.storage)->remove(tensor);
  shadows.find_storage(given.storage)->add(before.address, tensor);
  uses.follow_rebinding(tensor, before.storage, given.storage);
  lost_writes_.note_read(given.storage);
}

void Replay::resize(const Record& record) {
  const uint64_t number = record.at("storage");
  const ShadowStorage* shadow = shadows.find_storage(number);
  if (shadow == nullptr) return;
  end_call();
  places.at(record.at("where")).enter();
  begin_operation("resize_");
  shadow->resize(std::max(record.at("nbytes").get<int64_t>(), int64_t{0}));
  // Sharded training frees a saved parameter, and refills it with the same values before backward.
  if (shadow->storage->nbytes() == 0) uses.forget(number);
}

void Replay::start_backward(const Record& record) {
  backward_ = &places.at(record.at("where"));
  backward_sites_.emplace(backward_->site.begin, backward_->site.end);
  passes.start(record, *backward_);
}

void Replay::end_call() {
  copies_.flush();
  has_multiplied_ = false;
  context.operation = {};
}

void Replay::finish() {
  end_call();
  lost_writes_.finish();
}

}  // namespace tsh::interp::watch
