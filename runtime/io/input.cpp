#include "runtime/io/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <list>
#include <span>

#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"

namespace tsh::io {

struct MappedFile : std::span<std::byte> {
  struct stat status = {};
};

namespace {

using Mappings = std::list<MappedFile>;

// Never destroyed, as a tensor may outlive any static.
Mappings& live_mappings() {
  static auto& all = *new Mappings();
  return all;
}

[[noreturn]] void refuse_changed_file() {
  throw RuntimeError(
      "another program changed it after it was opened\nhelp: load it again once that has finished");
}

}  // namespace

struct Input::Mapping final : RefCounted {
  explicit Mapping(const Input& input) {
    // Without MAP_NORESERVE, a file larger than the memory could not be mapped writable.
    void* start = mmap(nullptr, input.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       fileno(input.stream()), 0);
    if (start == MAP_FAILED) throw_system_error("map", input.name());
    bytes = live_mappings().insert(
        live_mappings().end(), MappedFile{std::span(static_cast<std::byte*>(start), input.size())});
    fstat(fileno(input.stream()), &bytes->status);
  }
  ~Mapping() override {
    munmap(bytes->data(), bytes->size());
    live_mappings().erase(bytes);
  }

  std::list<MappedFile>::iterator bytes;
};

Input Input::open(const std::string& path, Access access) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) throw_system_error("read", path);
  if (S_ISDIR(status.st_mode)) {
    errno = EISDIR;
    throw_system_error("read", path);
  }
  // Before opening, which for a pipe would wait for a writer.
  if (!S_ISREG(status.st_mode)) {
    throw OSError("cannot read {}: it is not a regular file\nhelp: copy its contents to one first",
                  in_quotes(path));
  }
  Input input(path, std::fopen(path.c_str(), "rbe"));
  if (!input.stream_ || fstat(fileno(input.stream()), &status) != 0)
    throw_system_error("read", path);
  input.size_ = status.st_size;
  input.modified_ = status.st_mtim;
  input.access_ = access;
  return input;
}

Input Input::of_bytes(std::string_view bytes) {
  Input input("<bytes>", fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"));
  if (!input.stream_) throw_system_error("read", input.name_);
  input.size_ = std::ssize(bytes);
  return input;
}

Input Input::holding(std::string bytes) {
  auto held = std::make_unique<const std::string>(std::move(bytes));
  Input input = of_bytes(*held);
  input.held_ = std::move(held);
  return input;
}

void Input::require(int64_t offset, int64_t count, std::string_view what) const {
  if (offset >= 0 && count >= 0 && offset <= size_ && count <= size_ - offset) return;
  throw RuntimeError(
      "{} needs {} bytes from byte {}, but the file ends at byte {}\nit is truncated or "
      "damaged\nhelp: download or save it again",
      what, static_cast<uint64_t>(count), static_cast<uint64_t>(offset), size_);
}

void Input::read_into(void* destination, int64_t offset, int64_t count) const {
  if (count == 0) return;
  if (fseeko(stream(), offset, SEEK_SET) == 0 && std::fread(destination, count, 1, stream()) == 1)
    return;
  if (std::feof(stream()) != 0) refuse_changed_file();
  throw_system_error("read", name_);
}

std::string Input::read(int64_t offset, int64_t count, std::string_view what) const {
  require(offset, count, what);
  std::string bytes(count, '\0');
  read_into(bytes.data(), offset, count);
  return bytes;
}

void Input::require_unchanged() const {
  struct stat now = {};
  if (fileno(stream()) < 0 || fstat(fileno(stream()), &now) != 0) return;
  if (now.st_size != size_ || now.st_mtim.tv_sec != modified_.tv_sec ||
      now.st_mtim.tv_nsec != modified_.tv_nsec) {
    refuse_changed_file();
  }
}

void Input::require_memory(int64_t nbytes, bool can_be_mapped) const {
  struct sysinfo machine = {};
  struct rlimit limit = {};
  if (access_ == Access::kMap && can_be_mapped) return;
  if (sysinfo(&machine) != 0 || getrlimit(RLIMIT_AS, &limit) != 0) return;
  const uint64_t installed = (machine.totalram + machine.totalswap) * machine.mem_unit;
  const auto memory = static_cast<int64_t>(std::min<uint64_t>(installed, limit.rlim_cur));
  if (nbytes <= memory) return;
  const bool is_capped = limit.rlim_cur < installed;
  throw RuntimeError("its data {} {}, and {} {} of memory\nhelp: {}",
                     can_be_mapped ? "takes" : "unpacks to", bytes_text(nbytes),
                     is_capped ? "this process is limited to" : "this machine has",
                     bytes_text(memory),
                     can_be_mapped && !is_capped
                         ? "pass mmap=True to read only what is used, or load it on \"meta\" for "
                           "the layouts alone"
                         : "`tensorsh inspect` shows the layouts without loading the data");
}

Ref<Storage> Input::load(int64_t offset, int64_t count, int64_t alignment, Progress& progress) {
  require(offset, count, "a tensor's data");
  if (access_ == Access::kMap && count > 0 && offset % alignment == 0) {
    if (!mapping_) mapping_ = make_ref<Mapping>(*this);
    return make_ref<Storage>(static_cast<Mapping&>(*mapping_).bytes->subspan(offset, count),
                             mapping_);
  }
  auto copy = make_ref<Storage>(count, Device::kCpu, kernels::Contents::kAnything);
  for (int64_t at = 0; at < count; at += kPieceBytes) {
    kernels::throw_if_interrupted();
    const int64_t piece = std::min(kPieceBytes, count - at);
    read_into(copy->data() + at, offset + at, piece);
    progress.advance(piece);
  }
  require_unchanged();
  return copy;
}

void swap_bytes(Storage& storage, int64_t width) {
  for (int64_t at = 0; at + width <= storage.nbytes(); at += width)
    std::reverse(storage.data() + at, storage.data() + at + width);
}

bool is_mapped(const void* address) {
  return std::ranges::any_of(live_mappings(), [=](std::span<std::byte> bytes) {
    const std::less<const void*> precedes;
    return !precedes(address, bytes.data()) && precedes(address, bytes.data() + bytes.size());
  });
}

bool is_mapped(const struct stat& file) {
  return std::ranges::any_of(live_mappings(), [&](const MappedFile& mapped) {
    return mapped.status.st_dev == file.st_dev && mapped.status.st_ino == file.st_ino;
  });
}

}  // namespace tsh::io
