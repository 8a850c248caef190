// The safetensors format: a little-endian u64, a JSON header of that length, and then data that
// the header's entries tile exactly.

#pragma once

#include "runtime/io/safetensors_header.h"
#include "runtime/io/sharing.h"

namespace tsh::io {

// Errors name the file, and are SafetensorErrors.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(Input input);  // Reads and checks the whole header.

  // One storage for each entry, in the order of their data.
  const Catalog& catalog() const { return catalog_; }

  // Each tensor gets a storage of its own. An entry that is not loadable gives nothing.
  std::vector<std::optional<Tensor>> load_all(Device device);
  // Reads only the stretch of a loadable entry that `part`, a view of it, spans.
  Tensor load(size_t entry, const Layout& part, Device device);

 private:
  void read_header();
  Tensor read_tensor(size_t entry, const Layout& part, Device device, Progress& progress);

  std::shared_ptr<Input> input_;
  Catalog catalog_;
};

// Both call check_saveable before they write anything.
void save_safetensors(std::span<const NamedTensor> tensors, std::optional<Metadata> metadata,
                      const std::string& path);
std::string safetensors_bytes(std::span<const NamedTensor> tensors,
                              std::optional<Metadata> metadata);

}  // namespace tsh::io
