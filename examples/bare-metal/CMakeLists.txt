# Each program as `NAME-plain`, and as `NAME` with its loops mapped onto the board's cores.
#
#   cmake -S examples/bare-metal -B build --toolchain "$PWD/cmake/qemu-riscv32.cmake"
cmake_minimum_required(VERSION 3.21)
project(kpn_bare_metal C ASM)

set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
set(KPN_PLUGIN ${root}/target/release/libkpn.so CACHE FILEPATH "The plugin")
set(PROGRAMS ${root}/test-suite/programs/wlan_receiver.c ${root}/test-suite/programs/jpeg_decoder.c
             ${root}/test-suite/firmware/line_filters.c ${root}/test-suite/firmware/packets.c
    CACHE STRING "One source file for each program")
set(KPN_OPTIONS --memory=4MiB CACHE STRING "Options besides --cores")

add_compile_options(-O2)
kpn_add_board()

add_library(count_turns OBJECT count_turns.c)
target_compile_definitions(count_turns PRIVATE KPN_BOARD_CORES=${KPN_BOARD_CORES})
target_link_options(count_turns INTERFACE LINKER:--wrap=kpn_port_wake)

foreach(source ${PROGRAMS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}-plain ${source})
  target_link_libraries(${name}-plain PRIVATE kpn_board)

  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE kpn_board count_turns)
  target_compile_options(${name} PRIVATE -fpass-plugin=${KPN_PLUGIN} -Rpass=kpn
                                         -fno-caret-diagnostics)
  set_target_properties(${name} PROPERTIES C_COMPILER_LAUNCHER
                        "env;KPN_OPTIONS=--cores=${KPN_BOARD_CORES} ${KPN_OPTIONS}")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${KPN_PLUGIN})
endforeach()
