add_executable(overlap_bench overlap_bench.cpp)
target_link_libraries(overlap_bench PRIVATE tensorsh_runtime)

find_package(Catch2 QUIET)
if(Catch2_FOUND)
  add_executable(layout_bench layout_bench.cpp)
  target_link_libraries(layout_bench PRIVATE tensorsh_runtime Catch2::Catch2)
endif()
