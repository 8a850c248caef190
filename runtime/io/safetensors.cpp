#include "runtime/io/safetensors.h"

#include <algorithm>

#include "runtime/core/transfer.h"
#include "runtime/io/errors.h"
#include "runtime/io/output.h"
#include "runtime/io/safetensors_rules.h"

namespace tsh::io {
namespace {

constexpr int64_t kLengthBytes = sizeof(uint64_t);

void check_tiling(const SafetensorsHeader& header, int64_t data_bytes) {
  const SafetensorsHeader::Entry* previous = nullptr;
  int64_t end = 0;
  for (const SafetensorsHeader::Entry& entry : header.entries) {
    if (entry.begin < end) {
      throw RuntimeError(
          "tensors {} and {} both claim byte {} of the data, which the format forbids",
          in_quotes(previous->name), in_quotes(entry.name), entry.begin);
    }
    if (entry.begin > end) {
      throw RuntimeError("no tensor claims bytes {} to {} of the data, which the format forbids",
                         end, entry.begin);
    }
    previous = &entry;
    end = entry.end;
  }
  if (end > data_bytes) {
    throw RuntimeError(
        "the header describes {} bytes of data, but only {} follow it\nthe file is "
        "truncated\nhelp: download or save it again",
        end, data_bytes);
  }
  if (end < data_bytes) {
    throw RuntimeError(
        "the header describes {} bytes of data, but {} follow it\nsomething was appended, as by "
        "resuming a finished download\nhelp: download or save it again",
        end, data_bytes);
  }
}

// What a file will hold, worked out and checked before any of it is written.
class Contents {
 public:
  Contents(std::span<const NamedTensor> tensors, std::optional<Metadata> metadata)
      : tensors_(tensors.begin(), tensors.end()) {
    check_saveable(tensors);
    std::ranges::sort(tensors_, {}, [](const NamedTensor& named) {
      return std::pair(&stored_dtype(named.tensor.dtype()), std::string_view(named.name));
    });
    SafetensorsHeader header = {.metadata = std::move(metadata)};
    for (const NamedTensor& named : tensors_) {
      const Tensor& tensor = named.tensor;
      try {
        tensor.require_in_bounds();
      } catch (const Error& error) {
        throw Error(error.error_class(),
                    fmt::format("cannot save {}: {}", in_quotes(named.name), error.what()));
      }
      if (stored_dtype(tensor.dtype()).safetensors.empty()) {
        throw ValueError("safetensors has no {}, the dtype of {}\nhelp: save view_as_real(x)",
                         name_of(tensor.dtype()), in_quotes(named.name));
      }
      if (!has_countable_sizes(tensor, 1)) {
        throw ValueError(
            "the sizes {} of {} are too large for safetensors to load\nhelp: save a tensor of "
            "smaller sizes",
            tuple_text(tensor.sizes()), in_quotes(named.name));
      }
      header.entries.push_back({named.name, &stored_dtype(tensor.dtype()),
                                std::vector(tensor.sizes().begin(), tensor.sizes().end()),
                                data_bytes_, data_bytes_ + tensor.nbytes()});
      data_bytes_ += tensor.nbytes();
    }
    std::string json = format_header(header);
    json.append(-json.size() % kLengthBytes, ' ');  // Aligns the data.
    if (json.size() > kMaxHeaderBytes) {
      throw SafetensorError(
          "the header would take {} bytes, over the format's limit of {}\nhelp: shorten the "
          "metadata, or spread the tensors over several files",
          json.size(), kMaxHeaderBytes);
    }
    append_number(start_, json.size(), kLengthBytes);
    start_ += json;
  }

  void write(const std::string& name, const Sink& sink) const {
    sink(start_);
    DataWriter data(name, data_bytes_, sink);
    for (const NamedTensor& named : tensors_) data.write(named.tensor);
  }

 private:
  std::vector<NamedTensor> tensors_;
  std::string start_;
  int64_t data_bytes_ = 0;
};

}  // namespace

SafetensorsReader::SafetensorsReader(Input input)
    : input_(std::make_shared<Input>(std::move(input))) {
  naming_file(input_->name(), kSafetensorError, [this] { read_header(); });
}

void SafetensorsReader::read_header() {
  require_format(*input_, Format::kSafetensors);
  const auto length = input_->read_number<uint64_t>(0, "the header's length");
  if (length > kMaxHeaderBytes) {
    throw RuntimeError("its header claims {} bytes, over the format's limit of {}\nit is damaged",
                       length, kMaxHeaderBytes);
  }
  const int64_t data_start = kLengthBytes + static_cast<int64_t>(length);
  SafetensorsHeader header =
      parse_header(input_->read(kLengthBytes, data_start - kLengthBytes, "the header"));
  check_tiling(header, input_->size() - data_start);

  catalog_ = {.format = Format::kSafetensors,
              .files = {{input_->name(), input_->size(), Format::kSafetensors}},
              .metadata = std::move(header.metadata)};
  for (auto& [name, dtype, sizes, begin, end, unknown_name] : header.entries) {
    catalog_.entries.push_back({std::move(name),
                                {.dtype = dtype,
                                 .layout = contiguous_layout(sizes),
                                 .storage = catalog_.storages.size(),
                                 .unknown_name = std::move(unknown_name)}});
    catalog_.storages.push_back({{input_, data_start + begin, end - begin}});
  }
}

std::vector<std::optional<Tensor>> SafetensorsReader::load_all(Device device) {
  int64_t total = 0;
  for (size_t i = 0; i < catalog_.entries.size(); ++i) {
    if (catalog_.entries[i].tensor.is_loadable()) total += catalog_.storages[i].bytes.size;
  }
  if (device == Device::kCpu)
    naming_file(input_->name(), kSafetensorError, [&] { input_->require_memory(total); });
  Progress progress(Direction::kLoading, input_->name(), total);
  std::vector<std::optional<Tensor>> tensors(catalog_.entries.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const StoredTensor& stored = catalog_.entries[i].tensor;
    if (stored.is_loadable()) tensors[i] = read_tensor(i, stored.layout, device, progress);
  }
  return tensors;
}

Tensor SafetensorsReader::load(size_t entry, const Layout& part, Device device) {
  const int64_t width = catalog_.entries[entry].tensor.dtype->element_size();
  Progress progress(Direction::kLoading, input_->name(), Layout(part, 0).end_offset() * width);
  return read_tensor(entry, part, device, progress);
}

Tensor SafetensorsReader::read_tensor(size_t entry, const Layout& part, Device device,
                                      Progress& progress) {
  const Dtype dtype = *catalog_.entries[entry].tensor.dtype->computable;
  const Layout layout(part, 0);
  if (device == Device::kMeta)
    return Tensor::allocate(layout, dtype, device, kernels::Contents::kAnything);

  const int64_t width = element_size(dtype);
  const int64_t count = layout.end_offset();
  const int64_t start =
      catalog_.storages[entry].bytes.offset + (count > 0 ? part.offset * width : 0);
  const Ref<Storage> storage = naming_file(input_->name(), kSafetensorError, [&] {
    return input_->load(start, count * width, width, progress);
  });
  storage->resizable = count == 0;
  const Tensor tensor = Tensor::on(*storage, layout, dtype);
  // safetensors' loader reshapes a flat tensor, so the result is a view and has that as its _base.
  tensor.impl().base = Ref(
      &shallow_copy(tensor, Counter::kShared, contiguous_layout(DimVector{count}), dtype).impl());
  return on_device(tensor, device);
}

void save_safetensors(std::span<const NamedTensor> tensors, std::optional<Metadata> metadata,
                      const std::string& path) {
  const Contents contents(tensors, std::move(metadata));
  Draft draft(path);
  contents.write(path, [&](std::string_view bytes) { draft.write(bytes); });
  draft.commit();
}

std::string safetensors_bytes(std::span<const NamedTensor> tensors,
                              std::optional<Metadata> metadata) {
  std::string all;
  Contents(tensors, std::move(metadata)).write("<bytes>", [&](std::string_view bytes) {
    all += bytes;
  });
  return all;
}

}  // namespace tsh::io
