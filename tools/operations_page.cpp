// Prints docs/operations.md.

#include <cstdio>

#include "interp/explore/help.h"

int main() { return std::fputs(tsh::interp::operations_page().c_str(), stdout) < 0 ? 1 : 0; }
