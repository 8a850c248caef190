#include "kernels/cpu/sequences.h"

#include <variant>

#include "kernels/common/sequence.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

template <typename T, typename Rule>
void tabulate_part(T* elements, int64_t begin, int64_t end, Rule rule) {
  for (int64_t i = begin; i < end; ++i) elements[i] = rule.template at<T>(i);
}

// Works out the first element of each vector once.
template <typename T>
void tabulate_part(T* elements, int64_t begin, int64_t end, CountedReals rule) {
  T first{};
  for (int64_t i = begin; i < end; ++i) {
    const int64_t lane = rule.lane_of<T>(i);
    if (lane == 0 || i == begin) first = rule.first_of_vector<T>(i - lane);
    elements[i] = rule.counted_on(first, lane);
  }
}

}  // namespace

void tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) {
  parallel_for(count, count, [&](int64_t begin, int64_t end) {
    visit_dtype(dtype, [&]<typename T>(T) {
      std::visit([&](auto rule) { tabulate_part(reinterpret_cast<T*>(data), begin, end, rule); },
                 sequence.rule);
    });
  });
}

}  // namespace tsh::kernels::cpu
