#include "runtime/base/pool.h"

namespace tsh::pool {
namespace {

#ifdef TENSORSH_SANITIZE
constexpr size_t kBlocksPerList = 0;
#else
constexpr size_t kBlocksPerList = 256;
#endif

}  // namespace

constinit decltype(free_lists) free_lists = [] {
  decltype(free_lists) lists = {};
  lists.fill({nullptr, kBlocksPerList});
  return lists;
}();

bool is_enabled() { return kBlocksPerList > 0; }

}  // namespace tsh::pool
