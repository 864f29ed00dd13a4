# nlohmann-json: the system's, or else the headers of the Python package of that name.
find_package(nlohmann_json 3.11 QUIET)
if(nlohmann_json_FOUND)
  target_link_libraries(hasten PRIVATE nlohmann_json::nlohmann_json)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nlohmann_json; print(nlohmann_json.__path__[0])"
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE json_package COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(hasten SYSTEM PRIVATE ${json_package}/include)
