#include "interp/explore/checkpoint_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "interp/explore/report.h"

namespace tsh::interp {
namespace {

constexpr int kMaxTextWidth = 200;
constexpr size_t kMaxListed = 12;

// A checkpoint's names are long and differ in the middle, so they get more room than variables.
std::string shown(std::string_view text) {
  return text.empty() ? "''" : truncate_to_width(escape_controls(text), kMaxTextWidth);
}

std::string bytes_used_text(BytesUsed used) {
  if (used.exact()) return bytes_text(used.least);
  return fmt::format("{} to {}", bytes_text(used.least), bytes_text(used.most));
}

class CheckpointReport {
 public:
  CheckpointReport(const io::Survey& survey, Terminal terminal)
      : survey_(survey), catalog_(survey.catalog), report_(terminal) {}

  std::string write(const std::string& path) {
    add_summary(path);
    add_tensors();
    add_sharing();
    add_bytes();
    add_what_does_not_load();
    add_verdict();
    return report_.text();
  }

 private:
  std::string label(size_t storage) const {
    return storage_label(survey_.uses[storage].stand_in->id());
  }

  std::string names(const io::Group& entries) const {
    std::vector<std::string> all;
    for (const size_t entry : entries) all.push_back(shown(catalog_.entries[entry].name));
    return listed(all, kMaxListed);
  }

  void start_section(std::string_view title) {
    report_.line("");
    report_.heading(title);
  }

  void add_summary(const std::string& path) {
    int64_t nbytes = 0;
    for (const io::Catalog::File& file : catalog_.files) nbytes += file.nbytes;
    const bool is_sharded = catalog_.format == io::Format::kShardIndex;
    report_.heading(shown(path));
    report_.line(fmt::format(
        "  {}, {}, {} in {}",
        is_sharded ? counted(std::ssize(catalog_.files), "shard") : io::name_of(catalog_.format),
        bytes_text(nbytes), counted(std::ssize(catalog_.entries), "tensor"),
        counted(std::ssize(catalog_.storages), "storage")));
    if (is_sharded) {
      for (const auto& file : catalog_.files)
        report_.line(fmt::format("  {}, {}", shown(file.path), bytes_text(file.nbytes)));
    }
    if (!catalog_.metadata) return;
    for (const auto& [key, text] : *catalog_.metadata)
      report_.line(fmt::format("  metadata {}: {}", shown(key), shown(text)));
  }

  void add_row(const std::string& name, const io::StoredTensor& tensor) {
    const Layout& layout = tensor.layout;
    const bool is_sparse = tensor.is_sparse();
    const std::string place = is_sparse        ? std::string(tensor.kind)
                              : tensor.storage ? label(*tensor.storage)
                                               : "meta";
    rows_.push_back({name, std::string(tensor.dtype->name), tuple_text(layout.sizes()),
                     is_sparse ? "" : tuple_text(layout.strides()),
                     is_sparse ? "" : std::to_string(layout.offset), place});
    for (size_t i = 0; i < tensor.parts.size(); ++i)
      add_row(i + 1 < tensor.parts.size() ? "  indices" : "  values", tensor.parts[i]);
  }

  // One line for each tensor however long, so that the listing can be searched.
  void add_tensors() {
    if (catalog_.entries.empty()) return;
    rows_.push_back({"name", "dtype", "sizes", "strides", "offset", "storage"});
    for (const auto& [name, tensor] : catalog_.entries) add_row(shown(name), tensor);
    report_.line("");
    report_.unwrapped_table(rows_);
  }

  void add_sharing() {
    start_section("Sharing");
    if (survey_.relations.empty()) report_.line("  no two tensors share a storage that holds data");
    for (const auto& [kind, storage, entries] : survey_.relations)
      report_.row({std::string(kind), label(storage), names(entries)});
  }

  void add_bytes() {
    start_section(fmt::format("Bytes: {} stored, {} used", bytes_text(survey_.bytes_stored),
                              bytes_used_text(survey_.bytes_used)));
    const auto unused = [&](size_t i) {
      return catalog_.storages[i].nbytes - survey_.uses[i].bytes_used.most;
    };
    std::vector<size_t> wasteful;
    for (size_t i = 0; i < survey_.uses.size(); ++i) {
      if (unused(i) > 0) wasteful.push_back(i);
    }
    if (wasteful.empty()) return;
    std::ranges::sort(wasteful, {}, [&](size_t i) { return std::pair(-unused(i), i); });
    const std::span worst = std::span(wasteful).first(std::min(wasteful.size(), kMaxListed));
    for (const size_t i : worst) {
      const io::Survey::Use& use = survey_.uses[i];
      report_.row(
          {label(i), fmt::format("holds {}, and {} {} {}", bytes_text(catalog_.storages[i].nbytes),
                                 use.entries.empty() ? "no tensor" : names(use.entries),
                                 use.entries.size() > 1 ? "use" : "uses",
                                 use.entries.empty() ? "it" : bytes_used_text(use.bytes_used))});
    }
    if (wasteful.size() > kMaxListed)
      report_.line(fmt::format("  and {} more", wasteful.size() - kMaxListed));
    report_.line("  a view is saved with its whole storage");
    advise_clones(worst);
  }

  // What the clones of a storage's tensors would take, if that is less than the storage. None for
  // tensors that share elements, as their clones would no longer do so.
  std::optional<int64_t> smaller_as_clones(size_t storage) const {
    const io::Survey::Use& use = survey_.uses[storage];
    const bool are_tied = std::ranges::any_of(survey_.relations, [&](const auto& relation) {
      return relation.storage == storage && relation.kind != "disjoint";
    });
    if (are_tied || use.entries.empty()) return std::nullopt;
    const int64_t held = catalog_.storages[storage].nbytes;
    int64_t total = 0;
    for (const size_t entry : use.entries) {
      const Tensor& tensor = survey_.tensors[entry].tensor;
      if (tensor.is_sparse() || tensor.numel() > (held - total) / tensor.element_size())
        return std::nullopt;
      total += tensor.nbytes();
    }
    return total < held ? std::optional(total) : std::nullopt;
  }

  void advise_clones(std::span<const size_t> storages) {
    io::Group entries;
    std::vector<std::string> labels;
    int64_t before = 0;
    int64_t after = 0;
    for (const size_t i : storages) {
      const std::optional<int64_t> cloned = smaller_as_clones(i);
      if (!cloned) continue;
      std::ranges::copy(survey_.uses[i].entries, std::back_inserter(entries));
      labels.push_back(label(i));
      before += catalog_.storages[i].nbytes;
      after += *cloned;
    }
    if (entries.empty()) return;
    report_.help(fmt::format("to store {} in place of {}, save the .clone() of {}",
                             bytes_text(after), bytes_text(before),
                             entries.size() <= kMaxListed
                                 ? names(entries)
                                 : "each tensor in " + listed(labels, kMaxListed)));
  }

  void add_what_does_not_load() {
    std::map<std::string_view, io::Group> by_cause;
    for (size_t i = 0; i < catalog_.entries.size(); ++i) {
      const io::StoredTensor& tensor = catalog_.entries[i].tensor;
      if (!tensor.is_loadable())
        by_cause[tensor.dtype->computable ? tensor.kind : tensor.dtype->name].push_back(i);
    }
    if (by_cause.empty() && catalog_.unknown_classes.empty()) return;
    start_section("These load as placeholders");
    for (const auto& [cause, entries] : by_cause) report_.row({std::string(cause), names(entries)});
    std::vector<std::string> classes;
    for (const std::string& name : catalog_.unknown_classes) classes.push_back(shown(name));
    if (!classes.empty()) report_.row({"objects", listed(classes, kMaxListed)});
  }

  void add_verdict() {
    if (survey_.violations.empty()) {
      start_section(survey_.warns ? "save_file accepts these tensors, with warning[shared-storage]"
                                  : "save_file accepts these tensors");
      if (survey_.warns) report_.line("  those that share a storage will load as separate tensors");
      return;
    }
    start_section("save_file refuses these tensors");
    for (const io::Violation& violation : survey_.violations) {
      std::string_view indent = "  ";
      for (const std::string_view line : split_lines(violation.message)) {
        const std::string text = escape_controls(line);
        if (text.starts_with(kHelpLabel)) {
          report_.help(text.substr(kHelpLabel.size()));
        } else {
          report_.line(fmt::format("{}{}", std::exchange(indent, "    "), text));
        }
      }
    }
  }

  const io::Survey& survey_;
  const io::Catalog& catalog_;
  Report report_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace

std::string checkpoint_report(const std::string& path, const io::Survey& survey,
                              Terminal terminal) {
  return CheckpointReport(survey, terminal).write(path);
}

}  // namespace tsh::interp
