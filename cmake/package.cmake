# What `find_package(hasten)` finds.
include(CMakePackageConfigHelpers)

# Sources stay compatible between releases; binaries only within a minor one.
set_target_properties(hasten PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS hasten EXPORT hasten INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/hasten TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hasten)
install(EXPORT hasten NAMESPACE hasten:: FILE hastenConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hastenConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/hastenConfigVersion.cmake DESTINATION ${package_folder})
