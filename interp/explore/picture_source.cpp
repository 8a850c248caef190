#include "interp/explore/picture_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/explore/report.h"
#include "runtime/core/write_log.h"

namespace tsh::interp {
namespace {

constexpr int64_t kSourceBudget = 1 << 12;  // Steps of search for one element of the source.
constexpr std::string_view kFromLabel = "from ";

Mark mark_at(const Tensor& tensor, int64_t element) {
  return Cover(tensor.footprint(), tensor.element_size(), kSourceBudget).at(element);
}

// An element between the ends that the tensor lacks is drawn as a blank.
bool covers_ends_of(const Tensor& tensor, const Layout& layout) {
  return mark_at(tensor, layout.offset).kind != Mark::kNone &&
         mark_at(tensor, layout.end_offset() - 1).kind != Mark::kNone;
}

}  // namespace

std::optional<CopySource> CopySource::of(const Picture& picture, std::span<const Named> drawn,
                                         Labels labels) {
  std::optional<CopyOrigin> origin;
  for (const Row& row : picture.rows) {
    if (!origin) origin = CopyOrigin::of(row.tensor);
  }
  if (!origin || element_size(origin->copy().dtype) != picture.cell_size) return std::nullopt;

  CopySource found(*origin, labels);
  const Step::Facts& source = origin->source();
  bool is_drawn = false;
  for (const Named& named : drawn) {
    if (named.tensor.storage().id() != source.storage_id) continue;
    is_drawn = true;
    const bool same_dtype = named.tensor.dtype() == source.dtype;
    found.is_retyped_ |= !same_dtype;
    // The source's values may have changed since, so they are not shown as what was copied.
    if (found.tensor_ != nullptr || !same_dtype || labels == Labels::kValue) continue;
    if (covers_ends_of(named.tensor, source.layout)) found.tensor_ = &named;
  }
  // A plain conversion, such as arange(6).float(), has no reordering to show.
  if (!is_drawn && origin->keeps_places()) return std::nullopt;
  return found;
}

SourceRows CopySource::rows(int widest_label) const {
  const std::string storage = storage_label(origin_.source().storage_id);
  const int room = std::max(widest_label - display_width(kFromLabel), 3);
  return {storage, std::string(kFromLabel) + storage,
          tensor_ == nullptr ? "" : std::string(kFromLabel) + shown_name(tensor_->name, room)};
}

void CopySource::fill(Column& column) const {
  column.source = origin_.source_of(column.cell);
  if (tensor_ == nullptr) return;
  column.source_label =
      cell_label(tensor_->tensor, mark_at(tensor_->tensor, column.source), labels_);
}

std::vector<std::string> CopySource::notes(const Storage& copy) const {
  const Step::Facts& source = origin_.source();
  const std::string dtype = is_retyped_ ? fmt::format("{} ", name_of(source.dtype)) : "";
  std::vector<std::string> notes = {
      fmt::format("from: the {}element of storage {} that {}() copied here, on {}", dtype,
                  storage_label(source.storage_id), origin_.copy().operation.name,
                  shown_line(origin_.copy().site))};
  const WriteLog* log = copy.write_log_if_any();
  if (log != nullptr && log->total() > 0) notes.emplace_back("the copy has been written to since");
  return notes;
}

}  // namespace tsh::interp
