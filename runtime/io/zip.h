// Reads zip archives through minizip, with what mapping needs: each record's place in the file.

#pragma once

#include <map>

#include "runtime/io/extent.h"

namespace tsh::io {

using ZipRecords = std::map<std::string, Extent>;

// Reads the directory, and checks that the records lie apart and inside the file.
ZipRecords read_zip_directory(const std::shared_ptr<Input>& input);

}  // namespace tsh::io
