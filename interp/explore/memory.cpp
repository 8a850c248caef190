#include "interp/explore/memory.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "interp/explore/holders.h"
#include "interp/explore/report.h"
#include "interp/values/collector.h"
#include "runtime/core/bytes_used.h"
#include "runtime/core/context.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxMemoryRows = 12;
constexpr size_t kMaxHoldersNamed = 4;
// Advice that would free fewer bytes than this is not given.
constexpr int64_t kLeastWorthAdvice = 1024;

// The holders that one variable leads to.
struct HolderGroup {
  const Path* first;
  const Path* last;
  int64_t count = 1;
};

class HolderList {
 public:
  void add(const Path& path) {
    const auto [entry, is_new] = groups_.try_emplace(path.variable, HolderGroup{&path, &path});
    if (is_new || entry->second.last == &path) return;
    entry->second.last = &path;
    ++entry->second.count;
  }

  bool empty() const { return groups_.empty(); }
  bool is_one() const { return groups_.size() == 1 && groups_.begin()->second.count == 1; }

  std::string text() const {
    std::vector<std::string> names;
    for (const auto& [variable, group] : groups_) {
      if (names.size() > kMaxHoldersNamed) {
        names.emplace_back();  // It is only counted.
      } else if (group.count > 2) {
        names.push_back(fmt::format("{} to {}", shown_path(*group.first), shown_path(*group.last)));
      } else {
        names.push_back(shown_path(*group.first));
        if (group.count == 2) names.push_back(shown_path(*group.last));
      }
    }
    return listed(names, kMaxHoldersNamed);
  }

 private:
  std::map<size_t, HolderGroup> groups_;  // By variable.
};

struct LineTally {
  HolderList& holders_of(Hold hold) { return holders[static_cast<size_t>(hold)]; }

  LineMemory line;
  std::array<HolderList, 3> holders;  // By Hold.
  int64_t graph_bytes = 0;            // That only graphs hold.
  int64_t clonable_bytes = 0;         // That clones of the slices would free.
  bool has_unknown_holder = false;
};

struct StorageTally {
  const Storage* storage;
  LineTally* line;
  std::vector<Tensor> parts;  // The held tensors, unless one of them uses it all.
  bool is_used_whole = false;
  bool is_held_directly = false;
  bool is_in_graph = false;
  bool has_trainable_part = false;
};

class MemorySurvey {
 public:
  MemorySurvey() {
    for (const Storage* storage = Storage::newest(); storage != nullptr;
         storage = storage->older()) {
      if (storage->nbytes() == 0) continue;
      storages_.push_back({storage, &line_of(storage->site())});
      ids_.push_back(storage->id());
    }
  }

  std::vector<LineMemory> run(std::span<const Variable> variables) {
    search_.run(variables, [this](const Holding& holding) { take(holding); });
    for (const StorageTally& storage : storages_) add_up(storage);
    std::vector<LineMemory> lines;
    for (auto& [key, tally] : lines_) lines.push_back(in_words(tally));
    std::ranges::sort(
        lines, {}, [](const LineMemory& line) { return std::pair(-line.bytes, line.site.begin); });
    return lines;
  }

 private:
  LineTally& line_of(Site site) {
    LineTally*& known = lines_by_site_[site.begin];
    if (known != nullptr) return *known;
    const Location location = locate(site);
    known = &lines_[{location.source, location.line}];
    known->line.site = site;
    return *known;
  }

  void take(const Holding& holding) {
    const auto id = std::ranges::lower_bound(ids_, holding.storage.id(), std::greater());
    if (id == ids_.end() || *id != holding.storage.id()) return;
    StorageTally& tally = storages_[id - ids_.begin()];
    const bool is_direct = holding.hold == Hold::kDirect;
    // A graph is not listed as a holder of a storage that a variable holds directly, such as a
    // parameter's.
    if (is_direct || !tally.is_held_directly)
      tally.line->holders_of(holding.hold).add(holding.path);
    (is_direct ? tally.is_held_directly : tally.is_in_graph) = true;

    const Tensor* tensor = holding.tensor;
    tally.is_used_whole |= tensor == nullptr || (is_contiguous(tensor->layout()) &&
                                                 tensor->nbytes() == holding.storage.nbytes());
    if (tally.is_used_whole || !tensor->fits_storage()) return;
    tally.parts.push_back(*tensor);
    tally.has_trainable_part |= is_trainable_leaf(*tensor);
  }

  void add_up(const StorageTally& tally) {
    LineTally& line = *tally.line;
    const int64_t bytes = tally.storage->nbytes();
    const bool is_found = tally.is_held_directly || tally.is_in_graph;
    const int64_t used = tally.is_used_whole || !is_found ? bytes
                         : tally.parts.empty()            ? 0
                                                          : count_bytes_used(tally.parts).most;
    ++line.line.storages;
    line.line.bytes = saturating_add(line.line.bytes, bytes);
    line.line.bytes_used = saturating_add(line.line.bytes_used, used);
    if (!is_found) {
      const Path* graph = search_.graph_with(tally.storage->site());
      if (graph != nullptr) line.holders_of(Hold::kSaved).add(*graph);
      line.has_unknown_holder |= graph == nullptr;
    } else if (!tally.is_held_directly) {
      line.graph_bytes = saturating_add(line.graph_bytes, bytes);
    } else if (clones_would_help(tally, used)) {
      line.clonable_bytes = saturating_add(line.clonable_bytes, bytes - used);
    }
  }

  // Clones would cut the tie between tensors that share elements, and cannot free what a graph has.
  static bool clones_would_help(const StorageTally& tally, int64_t used) {
    if (used > tally.storage->nbytes() / 2 || tally.is_in_graph || tally.has_trainable_part)
      return false;
    int64_t left = used;
    return std::ranges::all_of(tally.parts, [&](const Tensor& part) {
      return part.numel() <= left / part.element_size() && (left -= part.nbytes()) >= 0;
    });
  }

  static LineMemory in_words(LineTally& tally) {
    LineMemory line = tally.line;
    const auto& [direct, saved, leaves] = tally.holders;
    const auto graphs = [](const HolderList& list) {
      return fmt::format("the graph{} of {}", list.is_one() ? "" : "s", list.text());
    };
    std::vector<std::string> phrases;
    if (!direct.empty()) phrases.push_back("held by " + direct.text());
    if (!saved.empty()) phrases.push_back("saved for backward by " + graphs(saved));
    if (!leaves.empty()) phrases.push_back("held by the leaves of " + graphs(leaves));
    if (tally.has_unknown_holder)
      phrases.emplace_back(
          context.is_replay
              ? "held by something that no variable was seen to lead to"
              : "held by a cycle that gc.collect() would free, an iterator or a running statement");
    if (line.bytes_used < line.bytes)
      phrases.push_back(fmt::format("only {} of it is in use", bytes_text(line.bytes_used)));
    line.holders = fmt::to_string(fmt::join(phrases, "; "));

    const HolderList& owners = saved.empty() ? leaves : saved;
    if (tally.graph_bytes >= std::max(tally.clonable_bytes, kLeastWorthAdvice)) {
      line.help =
          owners.is_one()
              ? fmt::format(
                    "if no backward is to come, keep {0}.detach(), or {0}.item() for one number",
                    owners.text())
              : "if no backward is to come, keep the .detach() or the .item() of each";
    } else if (tally.clonable_bytes >= kLeastWorthAdvice) {
      line.help = "keep a .clone() of each slice";
    }
    return line;
  }

  HolderSearch search_;
  std::vector<StorageTally> storages_;  // The newest first.
  std::vector<uint64_t> ids_;           // Theirs, side by side so that a search stays in the cache.
  std::map<std::pair<const Source*, int>, LineTally> lines_;
  std::unordered_map<uint32_t, LineTally*> lines_by_site_;
};

}  // namespace

std::vector<LineMemory> survey_memory(std::span<const Variable> variables) {
  if (collector.is_enabled) collect_cycles();
  return MemorySurvey().run(variables);
}

std::string report_memory(std::span<const LineMemory> lines, Terminal terminal) {
  const auto total_of = [](std::span<const LineMemory> some) {
    int64_t bytes = 0;
    int64_t storages = 0;
    for (const LineMemory& line : some) {
      bytes = saturating_add(bytes, line.bytes);
      storages += line.storages;
    }
    return fmt::format("{} in {}", bytes_text(bytes), counted(storages, "storage"));
  };
  Report report(terminal);
  report.heading(total_of(lines));
  const std::span shown = lines.first(std::min(lines.size(), kMaxMemoryRows));
  std::vector<std::string_view> advised;
  for (const LineMemory& line : shown) {
    std::string text = line.holders;
    if (!line.help.empty() && std::ranges::count(advised, line.help) == 0)
      text += fmt::format("\n{}{}", kHelpLabel, advised.emplace_back(line.help));
    report.row(
        {size_cell(line.bytes), counted(line.storages, "storage"), shown_line(line.site), text});
  }
  if (const std::span rest = lines.subspan(shown.size()); !rest.empty())
    report.line(
        fmt::format("  and {} from {}", total_of(rest), counted(std::ssize(rest), "more line")));
  return report.text();
}

}  // namespace tsh::interp
