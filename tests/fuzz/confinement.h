#pragma once

// Keeps a fuzzer's scripts away from the user's files. The kernel enforces it (Landlock, since
// Linux 5.13), so it holds for any function that opens a file.

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <span>
#include <system_error>

namespace tsh::fuzz {

// From now on, the process can change files only under `writable`, and open others only under
// `readable`. Paths that do not exist are passed over.
inline void confine(const std::filesystem::path& writable,
                    std::span<const std::filesystem::path> readable) {
  const auto checked = [](long result) {
    if (result < 0) throw std::system_error(errno, std::system_category(), "Landlock is needed");
    return static_cast<int>(result);
  };
  constexpr uint64_t kEveryRight = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
  const landlock_ruleset_attr handled = {.handled_access_fs = kEveryRight};
  const int rules = checked(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
  const auto allow = [&](const std::filesystem::path& path, uint64_t rights) {
    if (!exists(path)) return;
    const landlock_path_beneath_attr rule = {rights, checked(open(path.c_str(), O_PATH))};
    checked(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
    close(rule.parent_fd);
  };
  allow(writable, kEveryRight);
  allow("/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
  for (const std::filesystem::path& path : readable) {
    allow(path, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE |
                    (is_directory(path) ? LANDLOCK_ACCESS_FS_READ_DIR : 0));
  }
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  checked(syscall(SYS_landlock_restrict_self, rules, 0));
  close(rules);
}

}  // namespace tsh::fuzz
