// The JSON of safetensors: a file's header, and the index of a set of shards.

#pragma once

#include "runtime/io/stored.h"

namespace tsh::io {

using Metadata = std::map<std::string, std::string>;

inline constexpr std::string_view kMetadataKey = "__metadata__";

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    const StoredDtype* dtype;
    std::vector<int64_t> sizes;
    int64_t begin;  // In bytes, from the end of the header.
    int64_t end;
    std::string unknown_name;  // As in StoredTensor.
  };

  std::vector<Entry> entries;
  std::optional<Metadata> metadata;
};

// Checks each entry on its own. They come back in the order of their data.
SafetensorsHeader parse_header(std::string_view json);
std::string format_header(const SafetensorsHeader& header);

// For each tensor's name, the file that holds it.
std::map<std::string, std::string> parse_shard_index(std::string_view json);

}  // namespace tsh::io
