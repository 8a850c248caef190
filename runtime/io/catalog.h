// Lists a checkpoint of any format that we know, from its headers alone. Errors name the file.

#pragma once

#include "runtime/io/stored.h"

namespace tsh::io {

Catalog read_catalog(Input input);  // An index is followed to its shards.
Catalog read_catalog(const std::string& file_or_folder);

}  // namespace tsh::io
