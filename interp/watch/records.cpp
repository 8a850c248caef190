#include "interp/watch/records.h"

#include <algorithm>

namespace tsh::interp::watch {
namespace {

int64_t read_count(Words& words) {
  const auto count = words.number<int64_t>();
  if (count < 0) throw ValueError("{} is negative", count);
  return count;
}

}  // namespace

void split_elements(Layout& layout, int64_t parts) {
  layout.offset = checked_mul(layout.offset, parts);
  for (int64_t& stride : layout.strides()) stride = checked_mul(stride, parts);
  layout.resize(layout.rank() + 1);
  layout.sizes().back() = parts;
  layout.strides().back() = 1;
}

std::string_view Words::next() {
  if (rest_.empty()) throw ValueError("the record ends early");
  const std::string_view word = rest_.substr(0, rest_.find(' '));
  rest_.remove_prefix(std::min(word.size() + 1, rest_.size()));
  return word;
}

TensorFacts read_tensor(Words& words) {
  TensorFacts facts{};
  facts.address = words.number<uint64_t>();
  facts.storage = words.number<uint64_t>();
  const std::string_view device = words.next();
  facts.device = device == "cpu" ? Device::kCpu : device == "meta" ? Device::kMeta : Device::kCuda;
  facts.nbytes = read_count(words);
  facts.version = read_count(words);
  facts.is_parameter = read_count(words) != 0;
  const int64_t offset = read_count(words);
  const std::string_view dtype = words.next();
  const int64_t size = read_count(words);
  const int64_t rank = read_count(words);
  if (rank >= kMaxRank) throw ValueError("a tensor has {} dimensions", rank);
  facts.layout = Layout(SizesAndStrides(rank), offset);
  for (int64_t& number : facts.layout.sizes()) number = read_count(words);
  for (int64_t& number : facts.layout.strides()) number = read_count(words);

  if (const auto* known = std::ranges::find(kDtypeTraits, dtype, &DtypeTraits::name);
      known != kDtypeTraits.end()) {
    facts.dtype = known->dtype;
    return facts;
  }
  facts.foreign_dtype = dtype;
  facts.dtype = dtype_of_width(size);
  return facts;
}

Call read_call(Words& words) {
  Call call{};
  call.operator_number = words.number<int>();
  call.where = words.number<int>();
  const std::string_view phase = words.next();
  call.phase = phase == "backward"   ? Phase::kBackward
               : phase == "function" ? Phase::kFunction
                                     : Phase::kForward;
  call.sequence = words.number<uint64_t>();
  call.detail = words.number<int64_t>();
  while (!words.empty()) {
    const int parameter = words.number<int>();
    if (words.starts_with('-')) {
      words.next();
      call.is_whole = false;
    } else if (parameter == Call::kResult) {
      call.results.push_back(read_tensor(words));
    } else {
      call.arguments.push_back({parameter, read_tensor(words)});
    }
  }
  return call;
}

}  // namespace tsh::interp::watch
