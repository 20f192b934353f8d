# A client's project. EXAMPLE names its source file.
cmake_minimum_required(VERSION 3.13)
project(client C)

set(WANTED 1.0 CACHE STRING "The version of Longarm to ask for")
find_package(Longarm ${WANTED} REQUIRED)

add_executable(client ${EXAMPLE})
target_link_libraries(client Longarm::armci m)
