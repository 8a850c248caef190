file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tensorsh_runtime STATIC ${sources})
target_link_libraries(tensorsh_runtime PUBLIC tensorsh_kernels fmt::fmt)
precompile_common_headers(tensorsh_runtime core/tensor.h)
