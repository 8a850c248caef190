#pragma once

namespace tsh {

// Whether the byte is one of a UTF-8 sequence's, other than its first.
constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace tsh
