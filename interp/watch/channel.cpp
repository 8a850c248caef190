#include "interp/watch/channel.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace tsh::interp::watch {
namespace {

// The recorder waits for this byte, and then relies on all that was stored before it.
void publish(char& flag, char value) {
  std::atomic_ref(flag).store(value, std::memory_order_release);
}

}  // namespace

bool Channel::read(const std::function<void(std::string_view line)>& take) {
  const std::span<char> buffer =
      file_.bytes().subspan(position_ / kPartSize * kPartSize, kPartSize);
  const std::span<char> rest = buffer.subspan(position_ % kPartSize);
  const size_t count = strnlen(rest.data(), rest.size());
  std::atomic_thread_fence(std::memory_order_acquire);
  size_t searched = unfinished_.size();
  unfinished_.append(rest.data(), count);
  position_ = (position_ + count) % (2 * kPartSize);
  if (count == rest.size()) {
    std::ranges::fill(buffer.first(kPartSize - 1), '\0');
    publish(buffer.back(), '\0');
  }

  size_t start = 0;
  for (size_t end = 0; (end = unfinished_.find('\n', searched)) != std::string::npos;
       searched = start = end + 1)
    take(std::string_view(unfinished_).substr(start, end - start));
  unfinished_.erase(0, start);
  return count == rest.size();
}

void Channel::reply(std::string_view text) {
  const std::span<char> part = file_.bytes().last(kPartSize);
  std::ranges::copy(text.substr(1), part.begin() + 1);
  part[text.size()] = '\0';
  publish(part.front(), text.front());
}

}  // namespace tsh::interp::watch
