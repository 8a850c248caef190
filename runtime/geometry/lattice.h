#pragma once

// Solves an equation in normal form by the geometry of its solutions.
//
// Without the bounds, the integer solutions are p + t[0] * b[0] + ... + t[n-2] * b[n-2], for one
// solution p and a basis b of the solutions for target 0. Scale each unknown so that the bounds
// become the cube [-1, 1]^n, and make the basis short and nearly orthogonal there (the reduction of
// Lenstra, Lenstra and Lovasz). The solutions then lie in layers, one for each value of the last t,
// that are about as far apart as layers can be. Either few of them meet the cube, or solutions are
// so dense that a layer through its middle holds one. The search fixes t from last to first, each
// within the range that a linear programme allows, and the sizes of the bounds hardly matter.
//
// The basis and every point are exact integers, and a solution is checked exactly. Floating point
// chooses the basis and bounds the ranges, which are widened to cover its rounding.

#include <span>

#include "runtime/geometry/diophantine.h"

namespace tsh {

// Takes two or more terms. Also kUndecided for more than 32, or if a number outgrows Int128.
Answer solve_on_lattice(std::span<Term> terms, Int128 target, WorkBudget& budget);

}  // namespace tsh
