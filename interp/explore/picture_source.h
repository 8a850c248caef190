#pragma once

// How the picture of a copy names its source, given the other tensors that are drawn.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interp/explore/picture.h"
#include "interp/explore/picture_origin.h"

namespace tsh::interp {

class CopySource {
 public:
  // Nothing if the picture is not of a copy, or if its source is unknown or not worth showing.
  // The result points into `drawn`.
  static std::optional<CopySource> of(const Picture& picture, std::span<const Named> drawn,
                                      Labels labels);

  const CopyOrigin& origin() const { return origin_; }
  SourceRows rows(int widest_label) const;
  // Sets the column's `source` and `source_label`.
  void fill(Column& column) const;
  std::vector<std::string> notes(const Storage& copy) const;

 private:
  CopySource(CopyOrigin origin, Labels labels) : origin_(origin), labels_(labels) {}

  CopyOrigin origin_;
  Labels labels_;
  const Named* tensor_ = nullptr;  // A tensor that is drawn and has the copied elements, if any.
  bool is_retyped_ = false;        // The source's storage is drawn with another dtype too.
};

}  // namespace tsh::interp
