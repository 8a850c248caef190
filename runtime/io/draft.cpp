#include "runtime/io/draft.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"
#include "runtime/io/input.h"
#include "runtime/io/progress.h"

namespace tsh::io {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;
constexpr size_t kBufferBytes = size_t{1} << 16;
constexpr int kPollMilliseconds = 20;  // Between checks for Ctrl-C, while waiting on a pipe.

// A copy of the temporary file's path that is never freed, as any thread may run a signal handler.
std::array<char, PATH_MAX> path_to_remove;
std::atomic<bool> has_path_to_remove = false;

fs::path folder_of(const fs::path& path) { return path.parent_path() / "."; }

// A link in /proc stands for an open file, which its text may no longer name.
bool is_in_proc(const fs::path& path) {
  struct statfs system = {};
  return statfs(folder_of(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Renaming would replace a link itself, even one whose target has yet to be made.
fs::path follow_links(fs::path path) {
  std::error_code unreadable;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, unreadable) && !is_in_proc(path);
       ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// Under an access control list, a mode's group bits are the list's mask. Without the list they
// would give the file's group all that any one user was given.
void copy_access_list(const std::string& from, int to) {
  constexpr const char* kName = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), kName, list.data(), list.size());
  if (size > 0) fsetxattr(to, kName, list.data(), size, 0);
}

// A pipe whose reader has gone gives EPIPE, where SIGPIPE would end the whole session.
ssize_t write_without_signal(int descriptor, std::string_view bytes) {
  const auto usual = std::signal(SIGPIPE, SIG_IGN);
  const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
  std::signal(SIGPIPE, usual);
  return count;
}

}  // namespace

Draft::Draft(std::string path) : path_(std::move(path)), target_(follow_links(path_)) {
  struct stat old = {};
  if (stat(path_.c_str(), &old) != 0) {
    if (errno != ENOENT || path_.empty()) throw_write_error();
    open_temporary(nullptr);
  } else if (!S_ISREG(old.st_mode) || is_in_proc(target_)) {
    open_device(old);
  } else {
    if (access(path_.c_str(), W_OK) != 0) throw_write_error();
    open_temporary(&old);
  }
  // A private mapping still shows what is written to its file. Only a rename leaves it as it was.
  if ((temporary_.empty() || !has_right_owner_) && is_mapped(old)) {
    discard();
    throw OSError(
        "cannot write {}: it has to be rewritten in place, which would change the tensors that "
        "were loaded from it with mmap=True\nhelp: save under another name, or load it without "
        "mmap=True",
        in_quotes(path_));
  }
}

void Draft::discard() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
  has_path_to_remove = false;
}

void Draft::open_device(const struct stat& status) {
  std::fflush(stdout);  // What was printed comes first, if both go to one place.
  std::error_code unreadable;
  const std::string name = fs::path(target_).filename();
  if (!S_ISDIR(status.st_mode) && fs::equivalent(folder_of(target_), "/proc/self/fd", unreadable)) {
    // The path names an open descriptor. Opening the path again would lose its file position.
    descriptor_ = fcntl(std::stoi(name), F_DUPFD_CLOEXEC, 0);
  } else {
    const int flags =
        O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (S_ISREG(status.st_mode) ? O_APPEND : 0);
    // A named pipe refuses a writer until it has a reader.
    while ((descriptor_ = open(path_.c_str(), flags)) < 0 && errno == ENXIO &&
           S_ISFIFO(status.st_mode)) {
      poll(nullptr, 0, kPollMilliseconds);
      kernels::throw_if_interrupted();
    }
  }
  if (descriptor_ < 0) throw_write_error();
}

void Draft::open_temporary(const struct stat* old) {
  temporary_ = fs::path(target_).replace_filename(
      fmt::format("tensorsh-{:08x}.tmp", std::random_device()()));
  path_to_remove[temporary_.copy(path_to_remove.data(), path_to_remove.size() - 1)] = '\0';
  has_path_to_remove = temporary_.size() < path_to_remove.size();
  descriptor_ =
      open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, old != nullptr ? 0600 : 0666);
  if (descriptor_ < 0) {
    has_path_to_remove = false;
    throw_write_error();
  }
  if (old == nullptr) return;

  struct stat made = {};
  fstat(descriptor_, &made);
  has_right_owner_ = (made.st_uid == old->st_uid && made.st_gid == old->st_gid) ||
                     fchown(descriptor_, old->st_uid, old->st_gid) == 0;
  if (!has_right_owner_) return;
  copy_access_list(target_, descriptor_);
  fchmod(descriptor_, old->st_mode);  // Not every file system has modes.
}

void Draft::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferBytes) {
    send(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > kBufferBytes) return send(bytes);
  buffer_ += bytes;
}

void Draft::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write_without_signal(descriptor_, bytes);
    if (count >= 0) {
      bytes.remove_prefix(count);
      continue;
    }
    if (errno != EAGAIN && errno != EINTR) throw_write_error();
    pollfd room = {descriptor_, POLLOUT, 0};
    poll(&room, 1, kPollMilliseconds);
    kernels::throw_if_interrupted();
  }
}

void Draft::commit() {
  send(buffer_);
  if (temporary_.empty()) return;
  // Some file systems tell of a full disk only when the data is synced.
  if (fdatasync(descriptor_) != 0) throw_write_error();
  if (!has_right_owner_) return copy_into_target();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) throw_write_error();
  temporary_.clear();
}

// Only root can give a file away, so another user's file keeps its owner only if it is rewritten
// in place. The room is reserved first, and the temporary file outlives any failure after that.
void Draft::copy_into_target() {
  const off_t size = lseek(descriptor_, 0, SEEK_CUR);
  const int target = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  if (target < 0) throw_write_error();
  if (size > 0 && fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) {
    close(target);
    throw_write_error();
  }

  has_path_to_remove = false;
  off_t copied = 0;
  while (copied < size && sendfile(target, descriptor_, &copied, kPieceBytes) > 0) continue;
  const bool is_whole = copied == size && ftruncate(target, size) == 0 && fdatasync(target) == 0;
  const int cause = errno;
  close(target);
  if (is_whole) return;
  throw OSError("cannot finish writing {}: {}\nthe whole new file is {}\nhelp: copy it into place",
                in_quotes(path_), std::strerror(cause), in_quotes(std::exchange(temporary_, {})));
}

void Draft::throw_write_error() const { throw_system_error("write", path_); }

void abandon_draft() {
  if (has_path_to_remove) unlink(path_to_remove.data());
}

}  // namespace tsh::io
