#include "interp/explore/checkpoint_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "interp/explore/report.h"

namespace tsh::interp {
namespace {

constexpr int kMaxTextWidth = 1000;
constexpr size_t kShortestRun = 3;
constexpr size_t kMostPartsFolded = 12;

// One tensor, or several that differ only in the numbers in their names.
struct Layers {
  std::vector<std::string> name;  // Split at its dots.
  size_t entry;                   // The first.
  int64_t count = 1;
  std::string fold_key;  // Empty if it must keep a row of its own.
};

std::vector<std::string> split_at_dots(std::string_view name) {
  std::vector<std::string> parts;
  for (size_t dot = 0; parts.size() < kMostPartsFolded && (dot = name.find('.')) != name.npos;
       name.remove_prefix(dot + 1)) {
    parts.emplace_back(name.substr(0, dot));
  }
  parts.emplace_back(name);
  return parts;
}

std::optional<uint32_t> layer_number(const std::string& part) {
  uint32_t number = 0;
  std::from_chars(part.data(), part.data() + part.size(), number);
  return std::to_string(number) == part ? std::optional(number) : std::nullopt;
}

// Joins the rows whose names count up in the part at `position`, and are otherwise equal.
void fold_at(size_t position, std::vector<Layers>& rows) {
  std::map<std::pair<std::vector<std::string>, std::string>, std::map<int64_t, Layers*>> families;
  for (Layers& row : rows) {
    if (row.fold_key.empty() || position >= row.name.size()) continue;
    const std::optional<uint32_t> number = layer_number(row.name[position]);
    if (!number) continue;
    std::vector<std::string> pattern = row.name;
    pattern[position].clear();
    families[{std::move(pattern), row.fold_key}].emplace(*number, &row);
  }
  for (const auto& [pattern, family] : families) {
    for (auto first = family.begin(), end = first; first != family.end(); first = end) {
      int64_t next = first->first;
      for (; end != family.end() && end->first == next; ++end) ++next;
      if (std::cmp_less(next - first->first, kShortestRun)) continue;
      first->second->name[position] = fmt::format("{{{}..{}}}", first->first, next - 1);
      for (auto other = std::next(first); other != end; ++other)
        first->second->count += std::exchange(other->second->count, 0);
    }
  }
  std::erase_if(rows, [](const Layers& row) { return row.count == 0; });
}

class CheckpointTable {
 public:
  explicit CheckpointTable(const io::Survey& survey) : survey_(survey), catalog_(survey.catalog) {
    has_storages_ = std::ranges::any_of(catalog_.files, [](const io::Catalog::File& file) {
      return file.format == io::Format::kTorchZip || file.format == io::Format::kTorchLegacy;
    });
    has_strides_ = has_storages_ || std::ranges::any_of(catalog_.entries, [](const auto& entry) {
                     return !is_contiguous(entry.tensor.layout);
                   });
  }

  std::vector<std::vector<std::string>> write() && {
    std::vector<Layers> all;
    for (size_t i = 0; i < catalog_.entries.size(); ++i)
      all.push_back({split_at_dots(catalog_.entries[i].name), i, 1, fold_key_of(i)});
    for (size_t position = 0; position <= kMostPartsFolded; ++position) fold_at(position, all);
    add_cells("name", "dtype", "sizes", "strides", "offset", "storage", "bytes");
    for (const Layers& layers : all) {
      add_row(shown_in_checkpoint(fmt::to_string(fmt::join(layers.name, "."))),
              catalog_.entries[layers.entry].tensor, layers.count);
    }
    return std::move(rows_);
  }

 private:
  // Only tensors that have all of a storage to themselves are folded, as the rest of the report
  // speaks of the others by their storages.
  std::string fold_key_of(size_t entry) const {
    const io::StoredTensor& tensor = catalog_.entries[entry].tensor;
    if (tensor.is_sparse()) return {};
    if (tensor.storage) {
      const io::Survey::Use& use = survey_.uses[*tensor.storage];
      if (use.entries.size() > 1 || use.bytes_used.least < use.stand_in->nbytes()) return {};
    }
    return fmt::format("{} {} {} {}", tensor.dtype_name(), tuple_text(tensor.layout.sizes()),
                       tuple_text(tensor.layout.strides()), bytes_of(tensor));
  }

  int64_t bytes_of(const io::StoredTensor& tensor) const {
    if (!tensor.storage) return 0;
    const int64_t held = catalog_.storages[*tensor.storage].bytes.size;
    if (!tensor.dtype->is_addressable()) return held;
    const int64_t count = element_count(without_repeats(tensor.layout).sizes());
    return std::min(count, held / tensor.dtype->element_size()) * tensor.dtype->element_size();
  }

  void add_row(const std::string& name, const io::StoredTensor& tensor, int64_t count) {
    const Layout& layout = tensor.layout;
    const std::string dtype = shown_in_checkpoint(tensor.dtype_name());
    if (tensor.is_sparse()) {
      add_cells(name, dtype, tuple_text(layout.sizes()), "", "", std::string(tensor.kind), "-");
      for (size_t i = 0; i < tensor.parts.size(); ++i)
        add_row(i + 1 < tensor.parts.size() ? "  indices" : "  values", tensor.parts[i], 1);
      return;
    }
    const std::string place = !tensor.storage ? "meta"
                              : count > 1
                                  ? "one each"
                                  : storage_label(survey_.uses[*tensor.storage].stand_in->id());
    const std::string bytes = bytes_text(bytes_of(tensor));
    add_cells(name, tensor.is_array ? dtype + " array" : dtype, tuple_text(layout.sizes()),
              tuple_text(layout.strides()), std::to_string(layout.offset), place,
              count > 1 ? fmt::format("{} x {}", count, bytes) : bytes);
  }

  void add_cells(std::string name, std::string dtype, std::string sizes, std::string strides,
                 std::string offset, std::string storage, std::string bytes) {
    std::vector<std::string>& row = rows_.emplace_back();
    row = {std::move(name), std::move(dtype), std::move(sizes)};
    if (has_strides_) row.push_back(std::move(strides));
    if (has_storages_) row.insert(row.end(), {std::move(offset), std::move(storage)});
    row.push_back(std::move(bytes));
  }

  const io::Survey& survey_;
  const io::Catalog& catalog_;
  bool has_storages_;  // In the other formats, each tensor is its own.
  bool has_strides_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace

std::string shown_in_checkpoint(std::string_view text) {
  return text.empty() ? "''" : truncate_to_width(escape_controls(text), kMaxTextWidth);
}

std::vector<std::vector<std::string>> checkpoint_table(const io::Survey& survey) {
  return CheckpointTable(survey).write();
}

}  // namespace tsh::interp
