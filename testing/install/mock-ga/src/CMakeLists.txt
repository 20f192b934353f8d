add_library(ga_src OBJECT ga.c)
target_include_directories(ga_src BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/comex/headers)
install(FILES ga.h DESTINATION include/ga)

add_executable(self_test self_test.c)
target_link_libraries(self_test ga)
