# Makes the CMake build of Global Arrays (GA) use this Longarm. Configure GA with
#
#   -DCMAKE_PROJECT_GlobalArrays_INCLUDE=<this file>
#
# GA has no option for another ARMCI: it always compiles ComEx into libga. So this waits until GA
# has described its targets, and then changes them.

# 3.19 can defer a call, but installs a directory that is excluded after it has been read.
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "Longarm: building Global Arrays on Longarm takes CMake 3.20 or later, and "
    "this is ${CMAKE_VERSION}.")
endif()
cmake_policy(VERSION 3.20)

include("${CMAKE_CURRENT_LIST_DIR}/LongarmConfig.cmake")
# GA includes this only after ComEx has used it, which leaves ComEx's destination uncertain.
include(GNUInstallDirs)

function(_longarm_refuse_layout reason)
  message(FATAL_ERROR "Longarm: this Global Arrays is not laid out as 5.8 to 5.9.2 are: ${reason}. "
    "Use one of those releases, or build this one with its configure script and --with-armci.")
endfunction()

# Sets comex_dir to the directory that builds ComEx and nothing else, and comex_headers to the one
# that holds its armci.h. Anything unexpected is refused, since a GA that kept a part of ComEx would
# build without complaint and then mix two ABIs.
function(_longarm_find_comex)
  set(comex_targets armci armci_comex comex)
  foreach(target ga ga_src ${comex_targets})
    if(NOT TARGET ${target})
      _longarm_refuse_layout("it has no target ${target}")
    endif()
  endforeach()
  if(NOT EXISTS "${PROJECT_BINARY_DIR}/globalarrays-config.cmake")
    _longarm_refuse_layout("it makes no CMake package")
  endif()

  get_target_property(sources ga SOURCES)
  if(NOT "$<TARGET_OBJECTS:armci_comex>" IN_LIST sources)
    _longarm_refuse_layout("the target ga does not take its ARMCI from armci_comex")
  endif()

  get_target_property(comex_dir armci_comex SOURCE_DIR)
  _longarm_targets_below("${comex_dir}" targets)
  list(SORT targets)
  if(NOT targets STREQUAL comex_targets)
    list(JOIN targets ", " targets)
    _longarm_refuse_layout("the targets in ComEx's directory are ${targets}")
  endif()

  get_target_property(directories ga_src INCLUDE_DIRECTORIES)
  foreach(directory IN LISTS directories)
    string(FIND "${directory}" "${comex_dir}/" position)
    if(position EQUAL 0 AND EXISTS "${directory}/armci.h" AND EXISTS "${directory}/message.h")
      set(comex_dir "${comex_dir}" PARENT_SCOPE)
      set(comex_headers "${directory}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  _longarm_refuse_layout("the target ga_src does not take armci.h from ComEx")
endfunction()

function(_longarm_targets_below directory result)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  get_directory_property(subdirectories DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _longarm_targets_below("${subdirectory}" more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} "${targets}" PARENT_SCOPE)
endfunction()

# Leaves an unchanged file alone, so that configuring again rebuilds nothing.
function(_longarm_write path text)
  file(CONFIGURE OUTPUT "${path}" CONTENT "@text@" @ONLY)
endfunction()

# Sets result to macros that stop the compiler at a call of any function that ComEx declares and
# Longarm does not. A static libga would otherwise build, and fail only when a program is linked.
function(_longarm_trap_missing_functions comex_headers longarm_headers result)
  foreach(side comex longarm)
    file(READ "${${side}_headers}/armci.h" calls)
    file(READ "${${side}_headers}/message.h" messages)
    set(${side} "${calls}${messages}")
  endforeach()
  string(REGEX REPLACE "#[^\n]*" "" comex "${comex}")
  string(REGEX MATCHALL "(ARMCI|armci)_[A-Za-z0-9_]+ *[(]" missing "${comex}")
  string(REGEX MATCHALL "(ARMCI|armci)_[A-Za-z0-9_]+" known "${longarm}")
  list(TRANSFORM missing REPLACE " *[(]" "")
  list(REMOVE_DUPLICATES missing)
  list(REMOVE_ITEM missing ${known})
  set(traps "")
  foreach(name IN LISTS missing)
    string(APPEND traps "#define ${name}(...) "
      "_Pragma(\"GCC error \\\"Longarm: ComEx's ${name} is not supported\\\"\")\n")
  endforeach()
  set(${result} "${traps}" PARENT_SCOPE)
endfunction()

# Fills a directory with headers that stand in for ComEx's. Longarm's own directory will not do: it
# may be one that CMake leaves out as implicit, or hold the headers of another GA.
function(_longarm_write_headers directory comex_headers)
  get_target_property(longarm_headers Longarm::armci LONGARM_HEADER_DIRECTORY)
  _longarm_trap_missing_functions("${comex_headers}" "${longarm_headers}" traps)
  set(remark "/* This Global Arrays is built on Longarm. */\n")
  foreach(header armci.h armcix.h message.h parmci.h)
    _longarm_write("${directory}/${header}"
      "${remark}#include \"${longarm_headers}/${header}\"\n${traps}")
  endforeach()
  _longarm_write("${directory}/comex.h"
    "#error \"This Global Arrays is built on Longarm, and has no ComEx. Use armci.h.\"\n")
endfunction()

# Sets result to what links Longarm, as plain items: GA's package file would not know a target.
function(_longarm_link_items result)
  get_target_property(kind Longarm::armci TYPE)
  get_target_property(ga_kind ga TYPE)
  if(ga_kind STREQUAL "SHARED_LIBRARY" AND kind STREQUAL "STATIC_LIBRARY")
    message(FATAL_ERROR "Longarm: a shared Global Arrays needs a shared Longarm, or a process "
      "could hold two. Build Longarm without --disable-shared, or set BUILD_SHARED_LIBS=OFF.")
  endif()
  get_target_property(library Longarm::armci IMPORTED_LOCATION)
  get_property(dependencies TARGET Longarm::armci PROPERTY INTERFACE_LINK_LIBRARIES)
  set(${result} "${library}" ${dependencies} PARENT_SCOPE)
endfunction()

# The guard in armci.h makes this link fail with another MPI's mpi.h.
function(_longarm_check_mpi directory link_items)
  if(NOT TARGET MPI::MPI_C)
    _longarm_refuse_layout("it does not find its MPI with find_package(MPI)")
  endif()
  _longarm_write("${directory}/same_mpi.c" [[
#include <mpi.h>
#include "include/armci.h"
int main(void) { return ARMCI_Init_mpi_comm(MPI_COMM_WORLD); }
]])
  try_compile(_longarm_links "${directory}/same_mpi" "${directory}/same_mpi.c"
    LINK_LIBRARIES MPI::MPI_C ${link_items} OUTPUT_VARIABLE output)
  if(NOT _longarm_links)
    file(WRITE "${directory}/same_mpi.log" "${output}")
    get_target_property(wrapper Longarm::armci LONGARM_MPI_COMPILER)
    if(wrapper)
      set(remedy "Configure GA afresh with -DMPI_C_COMPILER=${wrapper}, which built Longarm.")
    else()
      set(remedy "This Longarm was built without MPI. Configure it with --with-mpi.")
    endif()
    message(FATAL_ERROR "Longarm: a program does not link with both Longarm and the MPI that GA "
      "found (${MPI_C_COMPILER}). ${remedy} The compiler's output is in ${directory}/same_mpi.log")
  endif()
endfunction()

# A target cannot be deleted, nor taken out of GA's package, so ComEx's are emptied. They get names
# that no -larmci finds, and that cannot overwrite Longarm's files in a shared prefix.
function(_longarm_empty_comex directory comex_dir)
  _longarm_write("${directory}/empty.c" "const char ga_is_built_on_longarm = 1;\n")
  set_property(TARGET armci_comex armci comex PROPERTY SOURCES "${directory}/empty.c")
  set_property(TARGET armci PROPERTY OUTPUT_NAME ga-empty-armci)
  set_property(TARGET comex PROPERTY OUTPUT_NAME ga-empty-comex)

  # This drops the directory's install rules, and with them ComEx's headers.
  set_property(DIRECTORY "${comex_dir}" PROPERTY EXCLUDE_FROM_ALL TRUE)
  add_dependencies(ga armci comex)
  install(TARGETS armci comex DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()

function(_longarm_replace_comex)
  set(directory "${PROJECT_BINARY_DIR}/longarm")
  _longarm_find_comex()
  _longarm_link_items(link_items)
  _longarm_write_headers("${directory}/include" "${comex_headers}")
  _longarm_check_mpi("${directory}" "${link_items}")
  _longarm_empty_comex("${directory}" "${comex_dir}")

  _longarm_targets_below("${PROJECT_SOURCE_DIR}" targets)
  foreach(target IN LISTS targets)
    get_target_property(kind ${target} TYPE)
    if(NOT kind MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
      target_include_directories(${target} BEFORE PRIVATE "${directory}/include")
    endif()
  endforeach()
  target_include_directories(ga BEFORE INTERFACE "$<BUILD_INTERFACE:${directory}/include>")
  install(DIRECTORY "${directory}/include/" DESTINATION include/ga)

  set_property(TARGET ga APPEND PROPERTY LINK_LIBRARIES ${link_items})
  set_property(TARGET ga armci APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${link_items})
  list(GET link_items 0 library)
  message(STATUS "Longarm: Global Arrays will use ${library} in place of ComEx")
endfunction()

cmake_language(DEFER CALL _longarm_replace_comex)
