# Both modules are built from the same kernels; the include path picks the shim.
file(GLOB_RECURSE gpu_kernels CONFIGURE_DEPENDS src/backends/gpu/*.cpp)
list(FILTER gpu_kernels EXCLUDE REGEX "/src/backends/gpu/sycl/")

# A module shares private types with the library. One from another wheel is therefore loaded only
# from a folder named after the headers that both were built from.
file(GLOB_RECURSE shared_headers include/*.hpp src/core/*.hpp src/collective/*.hpp src/kernels/*.hpp)
set(interface "")
foreach(header ${shared_headers})
  file(SHA256 ${header} digest)
  string(SHA256 interface "${interface}${digest}")
endforeach()
string(SUBSTRING ${interface} 0 16 interface)

if(HASTEN_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS src/backends/gpu/cuda/*.cu)
  set_source_files_properties(${gpu_kernels} PROPERTIES LANGUAGE CUDA)
  add_library(hasten_cuda MODULE ${gpu_kernels} ${cuda_sources})
  set_target_properties(hasten_cuda PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static)
  target_include_directories(hasten_cuda PRIVATE src/backends/gpu/cuda)
  target_compile_options(hasten_cuda PRIVATE --fmad=false --expt-relaxed-constexpr --extended-lambda
    -diag-suppress=554 -Xcompiler=-ffp-contract=off)
  target_link_libraries(hasten_cuda PRIVATE hasten hasten_options)
  # Each module has its own hasten::gpu, and must not bind to the other's.
  target_link_options(hasten_cuda PRIVATE LINKER:-Bsymbolic)
  if(HASTEN_CUDA_WHEEL)
    # The runtime then comes from NVIDIA's own wheel, in the same site-packages.
    set_target_properties(hasten_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared
      INSTALL_RPATH $ORIGIN/../../nvidia/cu13/lib)
    install(TARGETS hasten_cuda LIBRARY DESTINATION hasten_cuda/${interface} COMPONENT cuda)
    install(FILES LICENSE DESTINATION hasten_cuda COMPONENT cuda)
  else()
    install(TARGETS hasten_cuda LIBRARY DESTINATION ${library_folder})
  endif()
endif()

if(HASTEN_SYCL)
  # CMake has one C++ compiler per project, and the rest of the library should not need icpx.
  find_program(HASTEN_SYCL_COMPILER icpx REQUIRED)
  cmake_path(GET HASTEN_SYCL_COMPILER PARENT_PATH sycl_bin)
  file(GLOB sycl_sources CONFIGURE_DEPENDS src/backends/gpu/sycl/*.cpp)
  # Per-kernel images let a device without float64 run the kernels that need none.
  set(sycl_flags -fsycl -std=c++20 -O2 -fPIC -fp-model=precise -ffp-contract=off
    -fsycl-device-code-split=per_kernel -Wall -Wno-overriding-option)
  # SYCL's header takes far longer to parse than any source, so each folder is compiled as one.
  file(GLOB families RELATIVE ${PROJECT_SOURCE_DIR}/src/backends/gpu src/backends/gpu/*/kernels.cpp)
  list(TRANSFORM families REPLACE /kernels.cpp "")
  foreach(folder . ${families})
    file(GLOB members CONFIGURE_DEPENDS src/backends/gpu/${folder}/*.cpp)
    if(folder STREQUAL ".")
      list(APPEND members ${sycl_sources})
    endif()
    list(TRANSFORM members REPLACE "(.+)" "#include \"\\1\"\n")
    string(JOIN "" includes ${members})
    string(MAKE_C_IDENTIFIER sycl_${folder} name)
    set(source ${PROJECT_BINARY_DIR}/${name}.cpp)
    set(object ${PROJECT_BINARY_DIR}/${name}.o)
    file(CONFIGURE OUTPUT ${source} CONTENT "${includes}")
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${HASTEN_SYCL_COMPILER} ${sycl_flags} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
        -I${PROJECT_SOURCE_DIR}/src/backends/gpu/sycl -MMD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND sycl_objects ${object})
  endforeach()
  set(sycl_module ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libhasten_sycl.so)
  add_custom_command(OUTPUT ${sycl_module} DEPENDS ${sycl_objects} hasten VERBATIM
    COMMAND ${HASTEN_SYCL_COMPILER} ${sycl_flags} -shared ${sycl_objects} -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -lhasten
      -Wl,-Bsymbolic "-Wl,-rpath,$ORIGIN:${sycl_bin}/../lib" -o ${sycl_module})
  add_custom_target(hasten_sycl ALL DEPENDS ${sycl_module})
  install(PROGRAMS ${sycl_module} DESTINATION ${library_folder})
endif()
