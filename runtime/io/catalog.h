#pragma once

#include "runtime/io/stored.h"

namespace tsh::io {

// Lists a checkpoint of any format that we know, from its headers alone. An index is followed to
// its shards. Errors name the file.
Catalog read_catalog(Input input);

}  // namespace tsh::io
