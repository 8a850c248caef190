find_package(Threads REQUIRED)

file(GLOB cpu_sources CONFIGURE_DEPENDS *.cpp)
target_sources(tensorsh_kernels PRIVATE ${cpu_sources})
target_link_libraries(tensorsh_kernels PRIVATE Threads::Threads)

# These let plain loops vectorise, and change no result. Instrumented loops never vectorise.
set(loop_flags -fno-math-errno -fno-trapping-math)
if(NOT TENSORSH_SANITIZE)
  list(APPEND loop_flags -O3)
endif()
target_compile_options(tensorsh_kernels PRIVATE ${loop_flags})
