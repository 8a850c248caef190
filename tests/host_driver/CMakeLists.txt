# A stand-in for the CUDA module that needs neither a GPU nor the toolkit. It is never installed.
add_library(tensorsh_cuda_host MODULE host_driver.cpp device_memory.cpp libraries.cpp plain_gemm.cpp)
set_target_properties(tensorsh_cuda_host PROPERTIES CXX_VISIBILITY_PRESET hidden)
# Kernels reach the same bytes as elements and as packs.
target_compile_options(tensorsh_cuda_host PRIVATE -O1 -fno-strict-aliasing)
