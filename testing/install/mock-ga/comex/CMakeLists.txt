# Nothing here can be compiled.
set(source ${CMAKE_CURRENT_BINARY_DIR}/comex.c)
file(WRITE ${source} "#error \"ComEx was used\"\n")

add_library(armci_comex OBJECT ${source})
add_library(armci ${source})
add_library(comex ${source})

install(TARGETS armci comex EXPORT targets)
install(DIRECTORY headers/ DESTINATION include/ga)
