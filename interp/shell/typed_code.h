#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/source.h"

namespace tsh::interp {

// The code that was run at the prompt, under the line numbers that reports cite.
class TypedCode {
 public:
  // Its lines are numbered on from those before.
  const Source& add(std::string_view code);

  // Each line after its number, for :history.
  std::string listing() const;
  // The entry that holds the line. Throws if there is none.
  const std::string& entry_at(std::string_view line_number) const;

 private:
  struct Entry {
    int first_line;
    std::string code;
  };

  std::vector<Entry> entries_;
  int next_line_ = 1;
};

}  // namespace tsh::interp
