#pragma once

// The bytes that nothing has written since `empty` made them or their storage grew. PyTorch has
// arbitrary values there. Where a write is too intricate to follow, all that it spans counts as
// written, so a byte that is called unwritten certainly is.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/core/bytes_used.h"
#include "runtime/core/write_log.h"

namespace tsh {

inline constexpr std::string_view kUninitializedTag = "uninitialized";

struct UnwrittenBytes {
  struct Range : ByteRange {
    Site allocated;
  };

  std::vector<Range> ranges;  // Sorted and disjoint. There is at least one.
};

// The bytes from `begin` to the end of the storage are new, at context.site.
void mark_unwritten(Storage& storage, int64_t begin);
// `copy` is fresh, and holds only elements of `source`, whose storage has unwritten bytes. The copy
// counts as unwritten if all that `source` spans is.
void inherit_unwritten(const Tensor& copy, const Tensor& source);
// `written` is sorted by its beginnings.
void mark_written(Storage& storage, std::span<const ByteRange> written);
void mark_written(const Tensor& destination, const Coverage& coverage);

struct UnwrittenElement {
  std::vector<int64_t> index;
  Site allocated;
};

std::optional<UnwrittenElement> find_unwritten(const Tensor& tensor);
Diagnostic uninitialized_read(std::string_view reader, const Tensor& tensor,
                              const UnwrittenElement& element);
// Call before the current operation computes with every element of `input`.
void warn_if_uninitialized(const Tensor& input);
// The same for the elements that a scatter adds to, in a storage that has unwritten bytes.
void warn_if_adding_to_uninitialized(const Tensor& destination, const Coverage& coverage);

}  // namespace tsh
