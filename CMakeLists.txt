cmake_minimum_required(VERSION 3.22)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

project(tensorsh VERSION 0.1.0 LANGUAGES CXX)

option(TENSORSH_WERROR "Treat compiler warnings as errors" OFF)
option(TENSORSH_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TENSORSH_FUZZ "Build the libFuzzer programs, with both sanitizers; needs Clang" OFF)
option(TENSORSH_CUDA "Build the CUDA module when nvcc is found" ON)
option(TENSORSH_UNITY "Compile each folder as one unit; OFF is quicker after a small edit" ON)
option(TENSORSH_TESTS "Offer the test targets" ON)

if(TENSORSH_FUZZ)
  set(TENSORSH_SANITIZE ON)
  set(TENSORSH_CUDA OFF)
endif()

include(cmake/Settings.cmake)
include(cmake/Cuda.cmake)

find_package(fmt 8 REQUIRED)

add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(interp)
add_subdirectory(packaging)
add_subdirectory(bench EXCLUDE_FROM_ALL)
if(TENSORSH_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
