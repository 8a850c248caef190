// Element i of a and element j of b share a byte when, for some bytes p and q within an element,
//
//   start(a) + sum of stride(a, d) * i[d] + p  =  start(b) + sum of stride(b, d) * j[d] + q.
//
// That is one bounded equation in i, j and p - q. "The indices differ" is no bound on one unknown,
// so the queries that need it pose several equations, one dimension at a time.

#include "runtime/geometry/overlap.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/geometry/diophantine.h"

namespace tsh {
namespace {

bool is_empty(const Footprint& a) {
  return std::find(a.sizes.begin(), a.sizes.end(), 0) != a.sizes.end();
}

// The stride of a dimension of size 1 means nothing, and may be too large to multiply.
int64_t byte_stride(const Footprint& a, size_t dim) {
  return a.sizes[dim] > 1 ? a.strides[dim] * a.element_size : 0;
}

int64_t first_byte(const Footprint& a) { return a.offset * a.element_size; }

int64_t end_byte(const Footprint& a) {
  int64_t end = first_byte(a) + a.element_size;
  for (size_t dim = 0; dim < a.sizes.size(); ++dim) end += byte_stride(a, dim) * (a.sizes[dim] - 1);
  return end;
}

// The tests that need no equation.
bool plainly_disjoint(const Footprint& a, const Footprint& b) {
  if (is_empty(a) || is_empty(b)) return true;
  if (end_byte(a) <= first_byte(b) || end_byte(b) <= first_byte(a)) return true;

  // Modulo the gcd of all strides, each footprint is a single element.
  int64_t period = 0;
  for (const Footprint* side : {&a, &b}) {
    for (size_t dim = 0; dim < side->sizes.size(); ++dim) {
      period = std::gcd(period, byte_stride(*side, dim));
    }
  }
  if (period == 0) return false;
  int64_t gap = (first_byte(b) - first_byte(a)) % period;
  if (gap < 0) gap += period;
  return gap >= a.element_size && period - gap >= b.element_size;
}

// The two have equal sizes and are not empty.
bool same_layout(const Footprint& a, const Footprint& b) {
  if (a.offset != b.offset || a.element_size != b.element_size) return false;
  for (size_t dim = 0; dim < a.sizes.size(); ++dim) {
    if (byte_stride(a, dim) != byte_stride(b, dim)) return false;
  }
  return true;
}

struct Range {
  int64_t low;
  int64_t high;
};

// Limits the two indices in one dimension: j[dim] lies in `second`, and i[dim] in `first`. In a
// sheared patch it is i[dim] - j[dim] that lies in `first`.
struct Patch {
  size_t dim;
  Range first;
  Range second;
  bool sheared;
};

// Solves the equation at the top of this file, within `patch` if there is one.
Overlap collide(const Footprint& a, const Footprint& b, const Patch* patch, WorkBudget& budget) {
  const auto patched = [&](size_t dim) { return patch != nullptr && patch->dim == dim; };
  Equation equation(first_byte(b) - first_byte(a));
  for (size_t dim = 0; dim < a.sizes.size(); ++dim) {
    const Range range = patched(dim) ? patch->first : Range{0, a.sizes[dim] - 1};
    equation.add_unknown(byte_stride(a, dim), range.low, range.high);
  }
  for (size_t dim = 0; dim < b.sizes.size(); ++dim) {
    const Range range = patched(dim) ? patch->second : Range{0, b.sizes[dim] - 1};
    const int64_t shear = patched(dim) && patch->sheared ? byte_stride(a, dim) : 0;
    equation.add_unknown(shear - byte_stride(b, dim), range.low, range.high);
  }
  // Elements are aligned, so p - q matters only in units that divide both sizes.
  const int64_t unit = std::gcd(a.element_size, b.element_size);
  equation.add_unknown(unit, 1 - b.element_size / unit, a.element_size / unit - 1);

  Overlap overlap{equation.solve(budget)};
  if (overlap.answer != Answer::kYes) return overlap;
  overlap.first.resize(a.sizes.size());
  overlap.second.resize(b.sizes.size());
  int unknown = 0;
  for (int64_t& index : overlap.first) index = equation.value(unknown++);
  for (int64_t& index : overlap.second) index = equation.value(unknown++);
  return overlap;
}

// A collision with i[dim] > j[dim]. Those pairs form a triangle, and patches are parallelograms.
// One that covers the triangle usually settles it. If its solution falls outside, two patches that
// lie inside take the lower half of j[dim], and a triangle of half the size is left.
Overlap collide_ahead(const Footprint& a, const Footprint& b, size_t dim, WorkBudget& budget) {
  const int64_t last = a.sizes[dim] - 1;
  for (int64_t low = 0; low < last;) {
    const int64_t middle = low + (last - low) / 2;
    const Patch cover{dim, {1, last - low}, {low, last - 1}, true};
    const Patch near{dim, {1, last - middle}, {low, middle}, true};
    const Patch far{dim, {middle + 1, last}, {low, middle}, false};
    for (const Patch* patch : {&cover, &near, &far}) {
      Overlap overlap = collide(a, b, patch, budget);
      if (overlap.answer == Answer::kUndecided) return overlap;
      if (overlap.answer == Answer::kNo) {
        if (patch == &cover) return overlap;
        continue;
      }
      const int64_t shear = patch->sheared ? overlap.second[dim] : 0;
      if (overlap.first[dim] > last - shear) continue;
      overlap.first[dim] += shear;
      return overlap;
    }
    low = middle + 1;
  }
  return {Answer::kNo};
}

// Two indices of one element whose difference is positive in the last of `dims`, anything in the
// others, and zero elsewhere.
Overlap collide_with_itself(const Footprint& a, std::span<const uint8_t> dims, WorkBudget& budget) {
  Equation equation(0);
  for (const uint8_t dim : dims) {
    const int64_t last = a.sizes[dim] - 1;
    equation.add_unknown(a.strides[dim], dim == dims.back() ? 1 : -last, last);
  }
  Overlap overlap{equation.solve(budget)};
  if (overlap.answer != Answer::kYes) return overlap;
  overlap.first.resize(a.sizes.size());
  overlap.second.resize(a.sizes.size());
  int unknown = 0;
  for (const uint8_t dim : dims) {
    const int64_t difference = equation.value(unknown++);
    overlap.first[dim] = std::max<int64_t>(0, -difference);
    overlap.second[dim] = std::max<int64_t>(0, difference);
  }
  if (overlap.second < overlap.first) std::swap(overlap.first, overlap.second);
  return overlap;
}

}  // namespace

Overlap find_overlap(const Footprint& a, const Footprint& b, int64_t budget) {
  if (plainly_disjoint(a, b)) return {Answer::kNo};
  if (a.offset == b.offset && a.element_size == b.element_size) {
    return {Answer::kYes, std::vector<int64_t>(a.sizes.size()),
            std::vector<int64_t>(b.sizes.size())};
  }
  WorkBudget work(budget);
  return collide(a, b, nullptr, work);
}

Overlap find_self_overlap(const Footprint& a, int64_t budget) {
  // The dimensions that have two indices, by ascending stride. Most layouts need no move.
  std::array<uint8_t, kMaxRank> dims;
  size_t count = 0;
  for (size_t dim = a.sizes.size(); dim-- > 0;) {
    if (a.sizes[dim] == 0) return {Answer::kNo};
    if (a.sizes[dim] == 1) continue;
    size_t place = count++;
    for (; place > 0 && a.strides[dims[place - 1]] > a.strides[dim]; --place) {
      dims[place] = dims[place - 1];
    }
    dims[place] = static_cast<uint8_t>(dim);
  }

  // Take the largest stride in which the indices differ. The smaller ones must make up for it.
  WorkBudget work(budget);
  int64_t reach = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t stride = a.strides[dims[i]];
    if (stride <= reach) {
      Overlap overlap = collide_with_itself(a, std::span(dims).first(i + 1), work);
      if (overlap.answer != Answer::kNo) return overlap;
    }
    reach += stride * (a.sizes[dims[i]] - 1);
  }
  return {Answer::kNo};
}

Overlap find_overlap_across_indices(const Footprint& a, const Footprint& b, int64_t budget) {
  if (is_empty(a)) return {Answer::kNo};
  if (same_layout(a, b)) return find_self_overlap(a, budget);
  if (plainly_disjoint(a, b)) return {Answer::kNo};

  WorkBudget work(budget);
  Overlap overlap = collide(a, b, nullptr, work);
  if (overlap.answer != Answer::kYes || overlap.first != overlap.second) return overlap;
  for (size_t dim = 0; dim < a.sizes.size(); ++dim) {
    overlap = collide_ahead(a, b, dim, work);
    if (overlap.answer != Answer::kNo) return overlap;
    overlap = collide_ahead(b, a, dim, work);
    std::swap(overlap.first, overlap.second);
    if (overlap.answer != Answer::kNo) return overlap;
  }
  return {Answer::kNo};
}

}  // namespace tsh
