# Choosing and planning launches is plain C++ and part of every build. The kernels themselves are in
# a module, which the program loads on first use.
target_sources(tensorsh_kernels PRIVATE
  backend.cpp contiguous_sum.cpp elementwise.cpp indexing.cpp launch_plan.cpp sort.cpp sums.cpp)

if(NOT CMAKE_CUDA_COMPILER_LOADED)
  return()
endif()

# The tests link these same objects with a stand-in for NVIDIA's libraries.
add_library(tensorsh_cuda_objects OBJECT kernels.cu cub.cu cublas.cu driver.cu)
target_compile_definitions(tensorsh_cuda_objects PUBLIC NVTX_DISABLE)
set_target_properties(tensorsh_cuda_objects PROPERTIES
  CUDA_STANDARD 20
  CUDA_EXTENSIONS OFF
  CUDA_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)
# --fmad=false, because the CPU does not fuse a multiplication and an addition either. The stand-in
# reads the PTX out of the objects, so that is not compressed.
target_compile_options(tensorsh_cuda_objects PRIVATE
  --expt-relaxed-constexpr --fmad=false --no-compress -Xptxas=--warn-on-spills
  $<$<BOOL:${TENSORSH_WERROR}>:--Werror=all-warnings>)

find_package(Threads REQUIRED)
add_library(tensorsh_cuda MODULE $<TARGET_OBJECTS:tensorsh_cuda_objects>)
target_link_libraries(tensorsh_cuda PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(tensorsh_cuda PROPERTIES
  INSTALL_RPATH ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib64  # Where cuBLAS is looked for.
  BUILD_WITH_INSTALL_RPATH ON  # Else CMake adds an empty entry, which means the current folder.
  CUDA_RUNTIME_LIBRARY Static
  LINK_OPTIONS LINKER:--no-undefined)  # Replaces the sanitizers, which nvcc's code is built without.
