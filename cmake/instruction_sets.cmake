# Compiles src/backends/cpu/simd once for each instruction set of the target processor.
file(GLOB simd_sources CONFIGURE_DEPENDS src/backends/cpu/simd/*.cpp)

function(add_instruction_set name)
  add_library(hasten_${name} OBJECT ${simd_sources})
  target_compile_definitions(hasten_${name} PRIVATE HASTEN_ISA=${name} HASTEN_ISA_NAME="${name}")
  # Nothing traps, and saying so lets the compiler vectorise loops that select.
  gnu_flags(flags -fno-trapping-math ${ARGN})
  target_compile_options(hasten_${name} PRIVATE ${flags})
  target_link_libraries(hasten_${name} PRIVATE hasten_options)
  # Clang 19 misreads this header once it is precompiled.
  if(ARGN AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_precompile_headers(hasten_${name} PRIVATE <immintrin.h>)
  endif()
  target_sources(hasten PRIVATE $<TARGET_OBJECTS:hasten_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  add_instruction_set(neon)
else()
  add_instruction_set(baseline)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_instruction_set(avx2 -mavx2 -mfma -mtune=skylake)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()
