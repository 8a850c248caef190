#pragma once

// The standard streams.

#include <cstdio>
#include <limits>
#include <string_view>

#include "interp/explore/explorer.h"
#include "interp/shell/options.h"

namespace tsh::interp {

inline constexpr int kUnlimitedWidth = std::numeric_limits<int>::max();

// These ask each time, as a window can be resized. Reports in a file are 80 columns wide, while
// diagnostics in a file are not wrapped, so that they can be searched.
Terminal output_terminal(const Options& options);
Terminal error_terminal(const Options& options);

// In lines. Unlimited unless the output is a terminal.
int output_height(const Options& options);

bool is_terminal(std::FILE* stream);

void write_output(std::string_view text);
// Flushes the output first, so that the two stay in order when they go to one place.
void write_error(std::string_view text);

}  // namespace tsh::interp
