#include "interp/watch/operators.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <initializer_list>

#include "interp/syntax/symbol.h"

namespace tsh::interp::watch {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

std::string family_of(std::string_view name) {
  constexpr std::string_view kForEach = "_foreach_";
  if (name.starts_with(kForEach)) name.remove_prefix(kForEach.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  return std::string(name);
}

StepKind kind_of_result(const Operator& op) {
  if (op.reads_only_layouts || op.parameters.empty()) return StepKind::kNew;
  if (op.is_view) return StepKind::kForcedCopy;  // reshape and its kin, under inference_mode.
  if (op.family == "index") return StepKind::kIndexedCopy;
  if (is_among(op.family, {"clone", "_to_copy"})) return StepKind::kClone;
  if (is_among(op.family, {"cat", "stack"})) return StepKind::kJoin;
  const bool copies =
      op.family.ends_with("_copy") ||
      is_among(op.family, {"index_select", "gather", "masked_select", "take", "flip", "roll",
                           "repeat", "tril", "triu", "constant_pad_nd"});
  return copies ? StepKind::kCopy : StepKind::kComputed;
}

Effect effect_of(const Operator& op, bool is_pointwise, bool is_random) {
  if (is_among(op.family, {"fill", "zero", "zeros", "ones", "full"})) return Effect::kConstant;
  if (op.family == "copy") return Effect::kCopy;
  if (is_among(op.family,
               {"abs",        "sign",    "sgn",        "relu",        "hardtanh",   "floor",
                "ceil",       "round",   "trunc",      "clamp",       "clamp_min",  "clamp_max",
                "maximum",    "minimum", "nan_to_num", "bitwise_and", "bitwise_or", "logical_and",
                "logical_or", "tril",    "triu"}))
    return Effect::kIdempotent;
  if (is_random) return Effect::kRandom;
  // Not every release tags the activations.
  const bool is_activation = is_among(op.family, {"leaky_relu", "elu", "gelu", "silu", "mish",
                                                  "hardswish", "hardsigmoid", "threshold"});
  return is_pointwise || is_activation || op.name.starts_with("_foreach_") ? Effect::kPointwise
                                                                           : Effect::kMixing;
}

}  // namespace

Operator::Operator(const Record& record) : is_view(record.at("is_view")) {
  const std::string qualified = record.at("name");
  name = Symbol(qualified.substr(qualified.rfind(':') + 1)).text();
  family = family_of(name);
  for (const Record& parameter : record.at("parameters"))
    parameters.push_back({parameter.at(0), parameter.at(1)});
  if (!qualified.starts_with("aten::")) return;

  const auto is_tagged = [&](const char* tag) {
    const Record& tags = record.at("tags");
    return std::find(tags.begin(), tags.end(), tag) != tags.end();
  };
  // These two return views, though their schemas hide that from autograd.
  is_view |= name == "_unsafe_view" || name.starts_with("unsafe_");
  is_relayout = is_tagged("inplace_view") || is_among(name, {"set_", "resize_", "resize_as_",
                                                             "requires_grad_", "record_stream"});
  is_product = is_among(family, {"mm", "bmm", "mv", "dot", "addmm", "baddbmm", "addmv", "addbmm"});
  reads_only_layouts = family.ends_with("_like") || family.starts_with("new_");
  picks_by_values = family.find("index") != std::string::npos || family.starts_with("masked_") ||
                    family.starts_with("scatter") ||
                    is_among(family, {"put", "fill_diagonal", "embedding_renorm"});
  result_kind = kind_of_result(*this);
  effect = effect_of(*this, is_tagged("pointwise"), is_tagged("nondeterministic_seeded"));
}

bool Operator::reads(const Call& call, const Call::Argument& argument) const {
  if (reads_only_layouts || is_relayout || (is_view && call.results.size() != 1)) return false;
  if (is_view) return call.results.front().storage != argument.facts.storage;
  if (!name.ends_with("_backward")) return true;
  const std::string& parameter = parameters.at(argument.parameter).name;
  // The input is read for the weight's gradient, which is bit 1, and the weight for the input's.
  if (name == "convolution_backward" && parameter != "grad_output")
    return (call.detail & (parameter == "input" ? 2 : 1)) != 0;
  return parameter != "bias" && !parameter.starts_with("running_");
}

}  // namespace tsh::interp::watch
