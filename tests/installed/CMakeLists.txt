# Built against an installed Hasten, from a copy outside the tree: see test_cpp_package.py.
cmake_minimum_required(VERSION 3.25)
project(hasten_installed_tests LANGUAGES CXX)

find_package(hasten REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources *.cpp)
add_executable(every_algorithm ${sources})
target_link_libraries(every_algorithm PRIVATE hasten::hasten Threads::Threads)
target_compile_options(every_algorithm PRIVATE -Wall -Wextra -Wpedantic -Werror)
