#include "runtime/io/extent.h"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"

namespace tsh::io {
namespace {

constexpr int64_t kInflateBufferBytes = 16 << 10;

}  // namespace

Extent Extent::part(int64_t start, int64_t count) const {
  Extent inner = *this;
  (inner.deflated ? inner.deflated->skipped : inner.offset) += start;
  inner.size = count;
  return inner;
}

std::string Extent::read() const {
  std::string bytes(size, '\0');
  ExtentReader(*this).read(bytes);
  return bytes;
}

Ref<Storage> Extent::load(int64_t alignment, Progress& progress) const {
  if (!deflated) return input->load(offset, size, alignment, progress);
  auto storage = make_ref<Storage>(size, Device::kCpu, kernels::Contents::kAnything);
  ExtentReader reader(*this);
  for (int64_t at = 0; at < size; at += kPieceBytes) {
    const int64_t piece = std::min(kPieceBytes, size - at);
    reader.read({reinterpret_cast<char*>(storage->data() + at), static_cast<size_t>(piece)});
    progress.advance(piece);
  }
  input->require_unchanged();
  return storage;
}

void ExtentReader::EndInflate::operator()(z_stream* stream) const {
  inflateEnd(stream);
  delete stream;
}

ExtentReader::ExtentReader(Extent extent) : extent_(std::move(extent)) {
  if (!extent_.deflated) return;
  stream_.reset(new z_stream());
  if (inflateInit2(stream_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  std::vector<char> ignored;
  for (int64_t left = extent_.deflated->skipped; left > 0; left -= std::ssize(ignored)) {
    ignored.resize(std::min(left, kInflateBufferBytes));
    inflate_into(ignored);
  }
}

void ExtentReader::read(std::span<char> into) {
  kernels::throw_if_interrupted();
  if (into.empty()) return;
  if (stream_) return inflate_into(into);
  extent_.input->read_into(into.data(), extent_.offset + position_, std::ssize(into));
  position_ += std::ssize(into);
}

void ExtentReader::inflate_into(std::span<char> into) {
  const Extent::Deflated& whole = *extent_.deflated;
  z_stream& stream = *stream_;
  stream.next_out = reinterpret_cast<Bytef*>(into.data());
  stream.avail_out = into.size();
  const bool is_last = std::cmp_equal(stream.total_out + into.size(), whole.whole_size);
  int status = Z_OK;
  while (status == Z_OK && (stream.avail_out > 0 || is_last)) {
    kernels::throw_if_interrupted();
    if (stream.avail_in == 0) {
      const auto taken = static_cast<int64_t>(stream.total_in);
      packed_.resize(std::min(kInflateBufferBytes, whole.packed_size - taken));
      extent_.input->read_into(packed_.data(), extent_.offset + taken, std::ssize(packed_));
      stream.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream.avail_in = packed_.size();
    }
    status = inflate(&stream, Z_NO_FLUSH);
  }
  checksum_ = crc32_z(checksum_, reinterpret_cast<Bytef*>(into.data()), into.size());
  if (stream.avail_out > 0 || status != (is_last ? Z_STREAM_END : Z_OK) ||
      (is_last && checksum_ != whole.checksum)) {
    throw RuntimeError(
        "the compressed record at byte {} does not unpack to the {} bytes that it claims\nit is "
        "damaged\nhelp: download or save the file again",
        extent_.offset, whole.whole_size);
  }
}

}  // namespace tsh::io
