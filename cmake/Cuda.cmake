# Enables the CUDA language if there is a usable nvcc.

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
  # Machine code for this machine's GPU, or else for the H100, and PTX that the driver compiles for
  # any other since Turing.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE present ERROR_QUIET)
  execute_process(COMMAND ${TENSORSH_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX REPLACE "^([0-9]+)\\.([0-9]).*" "\\1\\2" target "${present}")
  if(NOT target MATCHES "^[0-9]+$" OR NOT known MATCHES "sm_${target}\n")
    set(target 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual ${target})
endif()
message(STATUS "Building the CUDA module for ${CMAKE_CUDA_ARCHITECTURES}")
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows this only from 3.25.2 on.
