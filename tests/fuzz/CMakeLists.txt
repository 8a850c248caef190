# Each NAME.cpp is a libFuzzer target, and becomes the program fuzz_NAME. Other builds only compile
# them, so that they are linted and cannot rot.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)

if(NOT TENSORSH_FUZZ)
  add_library(fuzz_targets OBJECT ${targets})
  target_compile_options(fuzz_targets PRIVATE -O0)
  target_link_libraries(fuzz_targets PRIVATE tensorsh_interp)
  add_dependencies(test_programs fuzz_targets)
  return()
endif()

foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE tensorsh_interp)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
