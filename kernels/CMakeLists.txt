file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(tensorsh_kernels STATIC ${common_sources})
target_link_libraries(tensorsh_kernels PUBLIC fmt::fmt PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(cpu)
add_subdirectory(cuda)
