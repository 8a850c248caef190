#pragma once

// Whole files. A failure is an OSError that names the file and the reason.

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/io/errors.h"

namespace tsh::interp {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string read_stream(std::FILE* stream, std::string_view name);
std::string read_file(const std::string& path);

// A reader sees the old contents or the new, never a part, even if the write fails. This cannot
// hold for pipes, devices and other users' files; see io::Draft.
void write_file_atomically(const std::string& path, std::string_view contents);

}  // namespace tsh::interp
