#include "runtime/core/overwrites.h"

namespace tsh {
namespace {

// Overlap queries for one triangle: enough to follow the diagonal of a 10,000 x 10,000 matrix.
constexpr int64_t kTriangleQueries = 100'000;

// A triangle is no strided layout, but the rectangles inside it are. This halves a rectangle of
// every matrix until it lies wholly on one side of the diagonal or misses `other`.
class TriangleSearch {
 public:
  TriangleSearch(const Step::Facts& matrices, ZeroedTriangle triangle, const Footprint& other)
      : matrices_(matrices), triangle_(triangle), other_(other) {}

  Answer run() {
    const IntSpan sizes = matrices_.layout.sizes().last(2);
    return search({0, sizes[0]}, {0, sizes[1]});
  }

 private:
  struct Run {
    int64_t first;
    int64_t count;

    int64_t last() const { return first + count - 1; }
    Run front() const { return {first, count / 2}; }
    Run back() const { return {first + count / 2, count - count / 2}; }
  };

  Answer overlap_with(Run rows, Run columns) const {
    Layout part = matrices_.layout;
    const int row = part.rank() - 2;
    part.offset += rows.first * part.stride(row) + columns.first * part.stride(row + 1);
    part.sizes()[row] = rows.count;
    part.sizes()[row + 1] = columns.count;
    return find_overlap(footprint_of(part, matrices_.dtype), other_).answer;
  }

  Answer search(Run rows, Run columns) {
    const bool upper_corner = triangle_.contains(rows.first, columns.last());
    const bool lower_corner = triangle_.contains(rows.last(), columns.first);
    if (!upper_corner && !lower_corner) return Answer::kNo;
    if (--queries_left_ < 0) return Answer::kUndecided;
    const Answer whole = overlap_with(rows, columns);
    if (whole == Answer::kNo || (upper_corner && lower_corner)) return whole;

    const bool by_rows = rows.count > columns.count;
    const Answer front = by_rows ? search(rows.front(), columns) : search(rows, columns.front());
    if (front == Answer::kYes) return front;
    const Answer back = by_rows ? search(rows.back(), columns) : search(rows, columns.back());
    return back == Answer::kNo ? front : back;
  }

  const Step::Facts& matrices_;
  ZeroedTriangle triangle_;
  const Footprint& other_;
  int64_t queries_left_ = kTriangleQueries;
};

Answer any_offset_touches(IntSpan offsets, int64_t element_size, const Footprint& other) {
  Answer answer = Answer::kNo;
  for (const int64_t offset : offsets) {
    const Answer one = find_overlap({{}, {}, offset, element_size}, other).answer;
    if (one == Answer::kYes) return one;
    if (one == Answer::kUndecided) answer = one;
  }
  return answer;
}

}  // namespace

Answer overwrites(const WriteRecord& write, const Footprint& other) {
  const Step::Facts& destination = write.destination->facts;
  const Coverage& coverage = write.coverage;
  const Answer whole =
      find_overlap(footprint_of(destination.layout, destination.dtype), other).answer;
  if (whole == Answer::kNo || coverage.kind == Coverage::Kind::kAll) return whole;
  if (coverage.kind == Coverage::Kind::kTriangle)
    return TriangleSearch(destination, coverage.triangle, other).run();
  if (coverage.kind == Coverage::Kind::kUnknown) return Answer::kUndecided;
  return any_offset_touches(coverage.offsets, element_size(destination.dtype), other);
}

}  // namespace tsh
