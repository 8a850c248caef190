#pragma once

#include <string_view>
#include <vector>

#include "interp/syntax/symbol.h"
#include "interp/values/value.h"

namespace tsh::interp {

// The parameters of a function written in C++, read from a Python signature as native.h describes.
struct Signature {
  struct Parameter {
    Symbol name;
    bool required;
    Value fallback;
  };

  explicit Signature(std::string_view text);

  std::vector<Parameter> parameters;
  size_t first_keyword = 0;  // Those before it are positional only.
  size_t positional_count = 0;
  bool takes_more_positional = false;
  bool takes_more_keywords = false;
};

}  // namespace tsh::interp
