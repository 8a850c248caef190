#include "runtime/io/npy.h"

#include <algorithm>
#include <filesystem>

#include "kernels/common/backend.h"
#include "runtime/core/transfer.h"
#include "runtime/io/errors.h"
#include "runtime/io/npy_header.h"
#include "runtime/io/output.h"
#include "runtime/io/zip.h"
#include "runtime/io/zip_writer.h"

namespace tsh::io {
namespace {

constexpr std::string_view kNpyExtension = ".npy";

// Refuses a tensor that NumPy could not load.
std::string npy_header_for(const Tensor& tensor) {
  const std::string_view code = stored_dtype(tensor.dtype()).numpy;
  if (code.empty())
    throw TypeError("NumPy has no {}\nhelp: save .float()", name_of(tensor.dtype()));
  if (tensor.is_sparse()) throw TypeError("NumPy has no sparse arrays\nhelp: save .to_dense()");
  if (tensor.device() == Device::kMeta)
    throw TypeError("a meta tensor has no data to save\nhelp: make the tensor on the cpu");
  if (!has_countable_sizes(tensor, tensor.element_size())) {
    throw ValueError(
        "sizes {} are too large for NumPy to load\nhelp: save a tensor of smaller sizes",
        tuple_text(tensor.sizes()));
  }

  return format_npy_header(stored_dtype(tensor.dtype()), tensor.sizes(),
                           is_fortran_only(tensor.layout()));
}

}  // namespace

NpyReader::NpyReader(Input input) : input_(std::make_shared<Input>(std::move(input))) {
  naming_file(input_->name(), kValueError, [this] {
    require_format(*input_, Format::kNpy);
    const Format format = identify(*input_);
    catalog_ = {.format = format, .files = {{input_->name(), input_->size(), format}}};
    if (format == Format::kNpz) return add_archive();
    add_array(std::filesystem::path(input_->name()).stem(), {input_, 0, input_->size()});
    const std::string& unknown = catalog_.entries[0].tensor.unknown_name;
    if (catalog_.entries[0].tensor.is_loadable()) return;
    throw RuntimeError(
        "it holds {}, which a tensor cannot\nhelp: save arrays of numbers, one for each field",
        unknown == "object"    ? "pickled Python objects"
        : unknown == "records" ? "records with named fields"
                               : "elements of the dtype " + in_quotes(unknown));
  });
}

void NpyReader::add_array(std::string name, const Extent& file) {
  NpyHeader header = read_npy_header(file);
  header.array.storage = catalog_.storages.size();
  catalog_.entries.push_back({std::move(name), std::move(header.array)});
  catalog_.storages.push_back(std::move(header.data));
}

void NpyReader::add_archive() {
  const ZipRecords by_name = read_zip_directory(input_);
  std::vector<std::pair<std::string, Extent>> records(by_name.begin(), by_name.end());
  std::ranges::sort(records, {}, [](const auto& record) { return record.second.offset; });
  for (const auto& [name, record] : records) {
    if (!name.ends_with(kNpyExtension)) {
      catalog_.entries.push_back({name,
                                  {.dtype = &unknown_dtype(),
                                   .layout = contiguous_layout(DimVector{record.size}),
                                   .storage = catalog_.storages.size(),
                                   .unknown_name = "bytes"}});
      catalog_.storages.push_back({record});
      continue;
    }
    try {
      add_array(name.substr(0, name.size() - kNpyExtension.size()), record);
    } catch (const Error& error) {
      throw Error(error.error_class(), fmt::format("in {}, {}", in_quotes(name), error.what()));
    }
  }
}

void NpyReader::require_memory_for_all() const {
  naming_file(input_->name(), kValueError, [this] {
    int64_t total = 0;
    bool is_deflated = false;
    for (const Catalog::Storage& storage : catalog_.storages) {
      total = checked_add(total, storage.bytes.size);
      is_deflated |= storage.bytes.deflated.has_value();
    }
    input_->require_memory(total, !is_deflated);
  });
}

Tensor NpyReader::load(size_t entry, Device device) const {
  const StoredTensor& stored = catalog_.entries[entry].tensor;
  const Dtype dtype = *stored.dtype->computable;
  if (device == Device::kMeta)
    return Tensor::allocate(stored.layout, dtype, device, kernels::Contents::kAnything);
  const Ref<Storage> storage = naming_file(input_->name(), kValueError, [&] {
    const Extent& bytes = catalog_.storages[entry].bytes;
    input_->require_memory(bytes.size, !bytes.deflated);
    Progress progress(Direction::kLoading, input_->name(), bytes.size);
    return bytes.load(element_size(dtype), progress);
  });
  if (catalog_.storages[entry].is_big_endian) swap_bytes(*storage, stored.dtype->word_size());
  return on_device(Tensor::on(*storage, stored.layout, dtype), device);
}

void save_npy(const Tensor& tensor, const std::string& path) {
  const std::string header = npy_header_for(tensor);
  const Tensor dense = in_npy_order(tensor);
  Draft draft(path);
  draft.write(header);
  DataWriter(path, dense.nbytes(), [&](std::string_view bytes) {
    draft.write(bytes);
  }).write(dense);
  draft.commit();
}

void save_npz(std::span<const NamedTensor> tensors, const std::string& path) {
  std::vector<std::string> headers;
  int64_t total = 0;
  for (const NamedTensor& named : tensors) {
    if (named.name.size() + kNpyExtension.size() > UINT16_MAX)
      throw ValueError("the name {} is too long for a zip archive", in_quotes(named.name));
    headers.push_back(npy_header_for(named.tensor));
    total = checked_add(total, named.tensor.nbytes());
  }
  Draft draft(path);
  ZipWriter zip([&](std::string_view bytes) { draft.write(bytes); });
  DataWriter data(path, total, [&](std::string_view bytes) { zip.write(bytes); });
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor dense = in_npy_order(tensors[i].tensor);
    zip.start_record(tensors[i].name + std::string(kNpyExtension),
                     std::ssize(headers[i]) + dense.nbytes());
    zip.write(headers[i]);
    data.write(dense);
  }
  zip.finish();
  draft.commit();
}

}  // namespace tsh::io
