#include "interp/explore/picture_period.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace tsh::interp {
namespace {

std::optional<Period> common_period(std::span<const Cover> covers, int64_t from, int64_t to) {
  Repeat all = {1, from, to};
  for (const Cover& cover : covers) {
    const std::optional<Repeat> own = cover.repeat_within(from, to);
    if (!own) return std::nullopt;
    const int64_t factor = own->period / std::gcd(own->period, all.period);
    if (factor > (to - from) / all.period) return std::nullopt;
    all = {all.period * factor, std::max(all.from, own->from), std::min(all.to, own->to)};
  }
  if (all.period == 1 || all.to - all.from < all.period) return std::nullopt;

  // A period may start anywhere. It reads best from where a row of the underlying tensor starts,
  // or, if that would split a tensor's run or lose a repeat, from where the first tensor does.
  const int64_t aligned = all.from + (all.period - (all.from - from) % all.period) % all.period;
  int64_t first_used = to;
  for (const Cover& cover : covers) {
    if (cover.has_gaps()) first_used = std::min(first_used, cover.begin());
  }
  const int64_t begin = std::min(aligned, std::max(all.from, first_used));
  const int64_t count = (all.to - begin) / all.period;
  if (count < 2) return std::nullopt;
  return Period{begin, all.period, count};
}

}  // namespace

std::vector<Period> find_periods(std::span<const Cover> covers, int64_t cells) {
  std::vector<Period> periods;
  for (auto period = common_period(covers, 0, cells); period;
       period = common_period(covers, period->begin, period->begin + period->length)) {
    periods.push_back(*period);
  }
  return periods;
}

}  // namespace tsh::interp
