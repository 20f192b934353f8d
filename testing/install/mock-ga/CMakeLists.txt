# Has as much of the shape of Global Arrays' build as LongarmGlobalArrays.cmake depends on.
cmake_minimum_required(VERSION 3.18)
project(GlobalArrays C)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(MPI REQUIRED)
include_directories(${MPI_C_INCLUDE_DIRS})

add_subdirectory(src)
add_subdirectory(comex)

add_library(ga $<TARGET_OBJECTS:ga_src> $<TARGET_OBJECTS:armci_comex>)
target_link_libraries(ga PUBLIC MPI::MPI_C)
target_include_directories(ga INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/comex/headers> $<INSTALL_INTERFACE:include>)

include(GNUInstallDirs)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/GlobalArrays)
file(WRITE ${PROJECT_BINARY_DIR}/globalarrays-config.cmake [[
find_package(MPI REQUIRED COMPONENTS C)
include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
]])
install(TARGETS ga EXPORT targets)
install(EXPORT targets NAMESPACE GlobalArrays:: DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/globalarrays-config.cmake DESTINATION ${package})
