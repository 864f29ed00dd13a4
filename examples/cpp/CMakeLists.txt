# A project of its own: cmake -S examples/cpp -B build/examples -DCMAKE_PREFIX_PATH=<where Hasten is>
cmake_minimum_required(VERSION 3.25)
project(hasten_examples LANGUAGES CXX)

find_package(hasten 0.1 REQUIRED)

add_executable(clustering clustering.cpp)
target_link_libraries(clustering PRIVATE hasten::hasten)

add_executable(score_model score_model.cpp)
target_link_libraries(score_model PRIVATE hasten::hasten)

find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(mpi_fit mpi_fit.cpp)
  target_link_libraries(mpi_fit PRIVATE hasten::hasten MPI::MPI_CXX)
endif()
