# The firmware of docs/firmware.md, as `effects-plain` and, on both cores, as `effects`.
#
#   cmake -S examples/firmware -B build --toolchain "$PWD/cmake/qemu-mps2-an521.cmake"
cmake_minimum_required(VERSION 3.21)
project(kpn_firmware C ASM)

set(here ${CMAKE_CURRENT_LIST_DIR})
set(KPN_PLUGIN ${here}/../../target/release/libkpn.so CACHE FILEPATH "The plugin")
set(KPN_OPTIONS "--hints='${here}/devices.toml' --platform='${here}/platform.toml' --rate=8000 --latency=1ms"
    CACHE STRING "Options besides --cores")

add_compile_options(-O2)
kpn_add_board()

add_executable(effects-plain effects.c codec.c)
target_link_libraries(effects-plain PRIVATE kpn_board)

add_executable(effects effects.c codec.c)
target_link_libraries(effects PRIVATE kpn_board)
target_compile_options(effects PRIVATE -fpass-plugin=${KPN_PLUGIN} -Rpass=kpn -Rpass-missed=kpn)
set_target_properties(effects PROPERTIES C_COMPILER_LAUNCHER
                      "env;KPN_OPTIONS=--cores=${KPN_BOARD_CORES} ${KPN_OPTIONS}")
