#pragma once

#include "runtime/io/output.h"

namespace tsh::io {

// Stores each record uncompressed and aligned, as PyTorch does, so that it can be mapped.
//
// minizip's writer will not do: it seeks back to each header, which a pipe or a file opened to
// append cannot, and version 1.1 leaves out the zip64 end record that 65,535 records need.
class ZipWriter {
 public:
  explicit ZipWriter(Sink sink) : sink_(std::move(sink)) {}

  void start_record(std::string name, int64_t size);
  void write(std::string_view bytes);  // The record's `size` bytes, in any number of calls.
  void add_record(std::string name, std::string_view bytes);
  void finish();

 private:
  void emit(std::string_view bytes);
  void end_record();

  Sink sink_;
  uint64_t position_ = 0;
  std::string directory_;
  uint64_t record_count_ = 0;

  // Of the record being written.
  std::string name_;
  uint64_t header_position_ = 0;
  uint64_t size_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace tsh::io
