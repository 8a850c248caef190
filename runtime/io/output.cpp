#include "runtime/io/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "kernels/common/interrupt.h"
#include "runtime/core/transfer.h"
#include "runtime/io/errors.h"

namespace tsh::io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kPieceBytes = int64_t{16} << 20;
constexpr int kMaxLinks = 40;

// Renaming would replace a link itself, even one whose target has yet to be made.
fs::path past_links(fs::path path) {
  std::error_code unreadable;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, unreadable); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

Draft::Draft(std::string path) : path_(std::move(path)), target_(past_links(path_)) {
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || path_.empty())) throw_write_error();
  if (exists && !S_ISREG(old.st_mode))
    throw OSError("cannot write {}: it is not a regular file", in_quotes(path_));
  if (exists && access(path_.c_str(), W_OK) != 0) throw_write_error();

  draft_ = fs::path(target_).replace_filename(
      fmt::format("tensorsh-{:08x}.tmp", std::random_device()()));
  stream_ = std::fopen(draft_.c_str(), "wbxe");
  if (stream_ == nullptr) throw_write_error();
  if (exists) fchmod(fileno(stream_), old.st_mode);  // Not every file system has modes.
}

Draft::~Draft() {
  std::fclose(stream_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void Draft::write(std::string_view bytes) const {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_) != 1)
    throw_write_error();
}

void Draft::commit() {
  // Some file systems tell of a full disk only when the data is synced.
  if (std::fflush(stream_) != 0 || std::ferror(stream_) != 0 || fdatasync(fileno(stream_)) != 0 ||
      std::rename(draft_.c_str(), target_.c_str()) != 0) {
    throw_write_error();
  }
  draft_.clear();
}

void Draft::throw_write_error() const { throw_system_error("write", path_); }

DataWriter::~DataWriter() {
  if (progress_handler) progress_handler(name_, total_, total_);
}

void DataWriter::write(const Tensor& dense) {
  dense.require_in_bounds();
  const int64_t first = dense.offset() * dense.element_size();
  for (int64_t at = 0; at < dense.nbytes(); at += kPieceBytes) {
    kernels::throw_if_interrupted();
    const int64_t count = std::min(kPieceBytes, dense.nbytes() - at);
    const Layout piece = {contiguous_layout({&count, 1}), first + at};
    const Tensor host = on_host(shallow_copy(dense, Counter::kShared, piece, Dtype::kUInt8));
    sink_({reinterpret_cast<const char*>(host.checked_view().data), static_cast<size_t>(count)});
    done_ += count;
    if (progress_handler && done_ < total_) progress_handler(name_, done_, total_);
  }
}

}  // namespace tsh::io
