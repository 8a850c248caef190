#include "interp/explore/checkpoint_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "interp/explore/checkpoint_table.h"
#include "interp/explore/report.h"

namespace tsh::interp {
namespace {

constexpr size_t kMaxListed = 12;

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
    add_duplicates();
    add_unused_bytes();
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
    for (const size_t entry : entries)
      all.push_back(shown_in_checkpoint(catalog_.entries[entry].name));
    return listed(all, kMaxListed);
  }

  void start_section(std::string_view title) {
    report_.line("");
    report_.heading(title);
  }

  static std::string some_of(const std::vector<std::string>& texts) {
    std::vector<std::string> all;
    for (const std::string& text : texts) all.push_back(shown_in_checkpoint(text));
    return listed(all, kMaxListed);
  }

  void add_summary(const std::string& path) {
    int64_t nbytes = 0;
    for (const io::Catalog::File& file : catalog_.files) nbytes += file.nbytes;
    const bool is_sharded = catalog_.format == io::Format::kShardIndex;
    report_.heading(shown_in_checkpoint(path));
    report_.line(fmt::format(
        "  {}, {}, {} in {}",
        is_sharded ? counted(std::ssize(catalog_.files), "shard") : io::name_of(catalog_.format),
        bytes_text(nbytes), counted(std::ssize(catalog_.entries), "tensor"),
        counted(std::ssize(catalog_.storages), "storage")));
    report_.row({"parameters", with_commas(survey_.parameters)});
    std::vector<std::pair<std::string, int64_t>> by_dtype(survey_.bytes_by_dtype.begin(),
                                                          survey_.bytes_by_dtype.end());
    std::ranges::stable_sort(by_dtype, std::greater(),
                             [](const auto& dtype) { return dtype.second; });
    for (const auto& [dtype, bytes] : by_dtype)
      report_.row({shown_in_checkpoint(dtype), bytes_text(bytes)});
    report_.row({"wasted", waste_text()});
    add_files(path);
    if (!catalog_.metadata) return;
    for (const auto& [key, text] : *catalog_.metadata) {
      report_.row(
          {"metadata", fmt::format("{}: {}", shown_in_checkpoint(key), shown_in_checkpoint(text))});
    }
  }

  std::string waste_text() const {
    std::vector<std::string> causes;
    if (survey_.bytes_duplicated() > 0)
      causes.push_back(bytes_text(survey_.bytes_duplicated()) + " in duplicates");
    if (survey_.bytes_unused() > 0)
      causes.push_back(bytes_text(survey_.bytes_unused()) + " that no tensor uses");
    std::string text = causes.empty() ? "nothing" : listed(causes);
    if (!survey_.duplicates) return text + "; duplicates were not looked for";
    return survey_.duplicates->not_compared.empty() ? text : text + "; some were not compared";
  }

  void add_files(const std::string& path) {
    for (const io::Catalog::File& file : catalog_.files) {
      if (file.path == path) continue;
      report_.row(
          {"file", fmt::format("{}, {}", shown_in_checkpoint(file.path), bytes_text(file.nbytes))});
    }
    if (!catalog_.passed_over.empty()) report_.row({"not read", some_of(catalog_.passed_over)});
    if (!catalog_.unlisted.empty()) report_.row({"not indexed", some_of(catalog_.unlisted)});
  }

  // One line for each row however long, so that the listing can be searched.
  void add_tensors() {
    if (catalog_.entries.empty()) return;
    report_.line("");
    report_.unwrapped_table(checkpoint_table(survey_));
  }

  void add_sharing() {
    if (survey_.relations.empty()) return;
    start_section("Sharing");
    for (const auto& [kind, storage, entries] : survey_.relations)
      report_.row({std::string(kind), label(storage), names(entries)});
  }

  void add_duplicates() {
    if (!survey_.duplicates) return;
    const auto& [found, not_compared] = *survey_.duplicates;
    if (found.empty() && not_compared.empty()) return;
    start_section(fmt::format("Duplicates: {} wasted", bytes_text(survey_.bytes_duplicated())));
    for (const io::Duplicates& group : std::span(found).first(std::min(found.size(), kMaxListed)))
      report_.row({bytes_text(group.bytes_wasted), names(group.entries) + " are equal"});
    if (found.size() > kMaxListed)
      report_.line(fmt::format("  and {} more groups", found.size() - kMaxListed));
    if (!not_compared.empty())
      report_.line(
          fmt::format("  {} would unpack to too much to be compared", names(not_compared)));
    if (!found.empty()) advise_on(found[0]);
  }

  // Equal tensors need not be one weight: an optimizer's steps and fresh biases are equal too.
  void advise_on(const io::Duplicates& group) {
    const std::string kept = names({group.original});
    const bool keeps_ties =
        catalog_.format == io::Format::kTorchZip || catalog_.format == io::Format::kTorchLegacy;
    report_.help(fmt::format(
        "if they are meant to be one tensor, drop {} before saving, and take {} from {} after "
        "loading{}",
        names(group.copies), group.copies.size() > 1 ? "them" : "it", kept,
        keeps_ties ? "; or tie them again just before torch.save, which stores a tie once" : ""));
  }

  void add_unused_bytes() {
    if (survey_.bytes_used.least == survey_.bytes_stored) return;
    start_section(fmt::format("Bytes: {} stored, {} used", bytes_text(survey_.bytes_stored),
                              bytes_used_text(survey_.bytes_used)));
    const auto unused = [&](size_t i) {
      return catalog_.storages[i].bytes.size - survey_.uses[i].bytes_used.most;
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
          {label(i),
           fmt::format("holds {}, and {} {} {}", bytes_text(catalog_.storages[i].bytes.size),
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
    const int64_t held = catalog_.storages[storage].bytes.size;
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
      before += catalog_.storages[i].bytes.size;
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
        by_cause[tensor.dtype->computable ? tensor.kind : tensor.dtype_name()].push_back(i);
    }
    if (by_cause.empty() && catalog_.unknown_classes.empty()) return;
    start_section("tensorsh lacks these, and keeps them inert");
    for (const auto& [cause, entries] : by_cause)
      report_.row({shown_in_checkpoint(cause), names(entries)});
    if (!catalog_.unknown_classes.empty())
      report_.row({"classes", some_of(catalog_.unknown_classes)});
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
};

}  // namespace

std::string checkpoint_report(const std::string& path, const io::Survey& survey,
                              Terminal terminal) {
  return CheckpointReport(survey, terminal).write(path);
}

}  // namespace tsh::interp
