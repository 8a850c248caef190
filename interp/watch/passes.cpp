#include "interp/watch/passes.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "interp/explore/names.h"
#include "interp/explore/report.h"
#include "runtime/core/facts.h"

namespace tsh::interp::watch {
namespace {

constexpr size_t kMostPasses = 16;
constexpr size_t kMostNodesRun = 1 << 16;
constexpr size_t kMostMakings = 1 << 16;
constexpr size_t kMostMeetings = 3;

struct GraphNode {
  std::vector<uint64_t> inputs;
  bool is_freed = false;
  bool leads_to_freed = false;
  bool is_in_earlier = false;  // In the graph of the earlier pass too.
};

// The variable that a call made, or empty.
std::string name_of_result(uint64_t call, const Interpreter& interpreter) {
  const NameSearch search = {
      [&](const Tensor& tensor) { return tensor.provenance().facts.operation.call == call; }};
  const std::vector<Named> names = search.in_scope(interpreter);
  const auto is_other = [&](const Named& named) { return !named.tensor.is(names[0].tensor); };
  return names.empty() || std::ranges::any_of(names, is_other) ? "" : shown_name(names[0].name);
}

}  // namespace

void Passes::note_nodes(uint64_t count, const Where& where) {
  const uint64_t before = made_.empty() ? 0 : made_.back().nodes.end;
  if (count == before) return;
  if (made_.size() == kMostMakings) made_.pop_front();
  // Each thread numbers its own nodes, so the count can fall.
  made_.push_back({{std::min(before, count), count}, {&where, context.operation.call}});
}

void Passes::start(const Record& record, const Where& where) {
  if (passes_.size() == kMostPasses) passes_.pop_front();
  passes_.push_back({&where, record.at("retains"), record.at("roots"), {}});
}

void Passes::note_running(uint64_t node) {
  if (passes_.empty()) return;
  std::vector<uint64_t>& nodes = passes_.back().seen_running;
  // Passes that start by a direct call of the engine are not announced, and all count as this one.
  if (nodes.size() == kMostNodesRun) return;
  if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
}

SecondPass Passes::find_earlier(const Record& record) const {
  std::map<uint64_t, GraphNode> graph;  // A node's inputs come before it.
  for (const Record& row : record.at("graph"))
    row.at(1).get_to(graph[row.at(0).get<uint64_t>()].inputs);
  for (const uint64_t node : record.at("freed")) graph[node].is_freed = true;
  if (passes_.empty()) return {};
  const Pass& failed = passes_.back();
  const auto is_freed = [&](uint64_t node) { return graph.contains(node) && graph[node].is_freed; };
  const auto earlier = std::find_if(passes_.rbegin() + 1, passes_.rend(), [&](const Pass& pass) {
    return !pass.retains && std::ranges::any_of(pass.seen_running, is_freed);
  });
  if (earlier == passes_.rend() || earlier->roots.empty()) return {};

  SecondPass found = {earlier->where};
  const std::set<uint64_t> earlier_roots(earlier->roots.begin(), earlier->roots.end());
  found.has_same_root = std::ranges::all_of(
      failed.roots, [&](uint64_t root) { return earlier_roots.contains(root); });
  if (found.has_same_root) return found;

  // The earlier graph is gone. A node that neither pass was seen to run is taken to have been in
  // it, if it is old enough and one of its inputs was.
  std::set<uint64_t> known(earlier->seen_running.begin(), earlier->seen_running.end());
  known.insert(earlier_roots.begin(), earlier_roots.end());
  std::set<uint64_t> later(failed.seen_running.begin(), failed.seen_running.end());
  later.insert(failed.roots.begin(), failed.roots.end());
  for (auto& [number, node] : graph) {
    const bool may_be_earlier = number < *earlier_roots.rbegin() && !later.contains(number);
    node.is_in_earlier = known.contains(number);
    node.leads_to_freed = node.is_freed && node.is_in_earlier;
    for (const uint64_t input : node.inputs) {
      node.is_in_earlier |= may_be_earlier && graph.at(input).is_in_earlier;
      node.leads_to_freed |= graph.at(input).leads_to_freed;
    }
  }

  // Walk down from the roots, and stop where the earlier graph begins.
  std::set<uint64_t> reached(failed.roots.begin(), failed.roots.end());
  for (const auto& [number, node] : graph | std::views::reverse) {
    if (!reached.contains(number) || !node.leads_to_freed) continue;
    if (!node.is_in_earlier) {
      reached.insert(node.inputs.begin(), node.inputs.end());
      continue;
    }
    const uint64_t meeting = number;
    const auto made = std::find_if(made_.rbegin(), made_.rend(),
                                   [&](const Made& one) { return one.nodes.contains(meeting); });
    if (made != made_.rend() && found.meetings.size() < kMostMeetings &&
        std::ranges::count(found.meetings, made->making.where, &SecondPass::Making::where) == 0)
      found.meetings.push_back(made->making);
  }
  return found;
}

Diagnostic SecondPass::explain(const Interpreter& interpreter) const {
  const auto fact_at = [](std::string text, std::string_view role, const Where& where) {
    return fact_on(std::move(text), role, where.site, {where.caller, where.caller, where.method});
  };
  std::vector<Fact> facts = {
      fmt::format("{}this graph has been through backward already, which freed what it saved",
                  has_same_root ? "" : "part of ")};
  if (earlier != nullptr) facts.push_back(fact_at("freed by the backward", "freed", *earlier));
  if (has_same_root)
    return {facts, "compute the forward pass again, or pass retain_graph=True the first time"};

  std::vector<std::string> detached;
  for (const Making& meeting : meetings) {
    const std::string name = name_of_result(meeting.call, interpreter);
    if (!name.empty()) detached.push_back(name + ".detach()");
    facts.push_back(
        fact_at(fmt::format("the two graphs meet at {}, made", name.empty() ? "a tensor" : name),
                "made", *meeting.where));
  }
  const std::string remedy = meetings.empty() ? ".detach() on the tensor that both graphs use"
                             : detached.size() == meetings.size() ? listed(detached)
                             : meetings.size() == 1               ? ".detach() on that tensor"
                                                                  : ".detach() on those tensors";
  return {facts, fmt::format("use {} for the loss that should not train what came before; only if "
                             "both should, pass retain_graph=True the first time",
                             remedy)};
}

}  // namespace tsh::interp::watch
