# A project on an installed Global Arrays, which knows nothing of Longarm.
cmake_minimum_required(VERSION 3.13)
project(client C CXX)

find_package(GlobalArrays REQUIRED)
add_executable(client client.cc)
target_compile_definitions(client PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(client GlobalArrays::ga)
install(TARGETS client DESTINATION bin)
