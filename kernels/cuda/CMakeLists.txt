# Choosing and planning launches is plain C++ and part of every build. The kernels themselves are in
# a module, which the program loads on first use.
target_sources(tensorsh_kernels PRIVATE
  backend.cpp elementwise.cpp indexing.cpp launch_plan.cpp sort.cpp sums.cpp)

if(NOT TENSORSH_CUDA)
  return()
endif()

find_program(TENSORSH_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
if(NOT TENSORSH_NVCC)
  message(STATUS "No nvcc found: building tensorsh for the CPU only")
  return()
endif()

# One small compilation turns away an nvcc without C++20 or cuBLAS, or one that refuses the compiler.
file(CONFIGURE OUTPUT probe.cu CONTENT "#include <bit>\n#include <cublas_v2.h>\n")
execute_process(
  COMMAND ${TENSORSH_NVCC} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} -E probe.cu
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  RESULT_VARIABLE probe_failed OUTPUT_QUIET ERROR_VARIABLE probe_errors)
if(probe_failed)
  message(STATUS "${TENSORSH_NVCC} cannot compile C++20 with cuBLAS (that takes the CUDA 12 Toolkit "
                 "and a C++ compiler it supports): building tensorsh for the CPU only\n"
                 "${probe_errors}")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${TENSORSH_NVCC})
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Machine code for the H100, and PTX that the driver compiles for any other GPU since Turing.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
endif()
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows this only from 3.25.2 on.

add_library(tensorsh_cuda MODULE driver.cu cub.cu cublas.cu)
target_link_libraries(tensorsh_cuda PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(tensorsh_cuda PRIVATE NVTX_DISABLE)
set_target_properties(tensorsh_cuda PROPERTIES
  CUDA_STANDARD 20
  CUDA_EXTENSIONS OFF
  INSTALL_RPATH ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib64  # Where cuBLAS is looked for.
  BUILD_WITH_INSTALL_RPATH ON  # Else CMake adds an empty entry, which means the current folder.
  CUDA_RUNTIME_LIBRARY Static
  CUDA_VISIBILITY_PRESET hidden
  LINK_OPTIONS LINKER:--no-undefined)  # Replaces the sanitizers, which nvcc's code is built without.
# --fmad=false, because the CPU does not fuse a multiplication and an addition either.
target_compile_options(tensorsh_cuda PRIVATE
  --expt-relaxed-constexpr --fmad=false -Xptxas=--warn-on-spills
  $<$<BOOL:${TENSORSH_WERROR}>:--Werror=all-warnings>)
