find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_core PRIVATE hasten hasten_options)
compile_by_folder(_core)
set_source_files_properties(bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS HASTEN_INTERFACE="${interface}")
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${PROJECT_BINARY_DIR}/_core.pyi
  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
install(TARGETS hasten _core LIBRARY DESTINATION hasten RUNTIME DESTINATION hasten
  ARCHIVE DESTINATION hasten COMPONENT unused EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_BINARY_DIR}/_core.pyi DESTINATION hasten)
