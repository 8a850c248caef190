file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(tensorsh_kernels STATIC ${common_sources})
target_link_libraries(tensorsh_kernels PUBLIC fmt::fmt PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(cpu)
add_subdirectory(cuda)
compile_by_folder(tensorsh_kernels)
optimise_lightly(tensorsh_kernels cuda)

# We include fmt/core.h, which up to fmt 10 is much quicker to compile than fmt/format.h. The newest
# fmt declares format() there only on request.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  target_compile_definitions(tensorsh_kernels PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
