# What the boards' toolchain files share: clang, lld, picolibc, and the library `kpn_board`.
set(CMAKE_SYSTEM_NAME Generic)
find_program(CMAKE_C_COMPILER NAMES clang-19 clang-22 clang)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_C_COMPILER_TARGET ${KPN_TRIPLE})
set(CMAKE_ASM_COMPILER_TARGET ${KPN_TRIPLE})
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT "${KPN_PROCESSOR_FLAGS} -nostdlibinc -isystem ${KPN_PICOLIBC}/include")
set(CMAKE_ASM_FLAGS_INIT "${KPN_PROCESSOR_FLAGS}")

set(KPN_BOARD_CORES 4 CACHE STRING "The board's cores")
set(KPN_STACK_BYTES 0x100000 CACHE STRING "The stack of each core")
set(KPN_RAM_BYTES 0x8000000 CACHE STRING "The board's RAM")
get_filename_component(KPN_BOARDS ${CMAKE_CURRENT_LIST_DIR}/../boards ABSOLUTE)

# In an installed tree, find_package(kpn) finds the package that came with this file.
get_filename_component(KPN_PACKAGE ${CMAKE_CURRENT_LIST_DIR}/../../../lib/cmake/kpn ABSOLUTE)
if(EXISTS ${KPN_PACKAGE}/kpnConfig.cmake)
  set(kpn_DIR ${KPN_PACKAGE} CACHE PATH "The folder of kpnConfig.cmake")
endif()

# Call it once, after project(... C ASM). An executable then links with `kpn_board`.
function(kpn_add_board)
  add_library(kpn_board OBJECT ${KPN_BOARDS}/port.c ${KPN_BOARDS}/start.c ${KPN_BOARDS}/times.c
                               ${KPN_BOARDS}/${KPN_BOARD}/board.c ${KPN_BOARDS}/${KPN_BOARD}/entry.S)
  target_compile_definitions(kpn_board PUBLIC KPN_BOARD_CORES=${KPN_BOARD_CORES})
  target_include_directories(kpn_board INTERFACE ${KPN_BOARDS})
  target_compile_options(kpn_board PRIVATE
                         "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Werror;${KPN_PORT_FLAGS}>")
  target_link_options(kpn_board INTERFACE -nostdlib -static -fuse-ld=lld LINKER:-z,norelro
    LINKER:--gc-sections,--defsym=__ram_start=${KPN_RAM_START},--defsym=__ram_bytes=${KPN_RAM_BYTES}
    LINKER:--defsym=__stack_bytes=${KPN_STACK_BYTES},--defsym=__cores=${KPN_BOARD_CORES}
    ${KPN_LINK_OPTIONS} LINKER:-T,${KPN_BOARDS}/ram.ld)
  target_link_libraries(kpn_board INTERFACE
                        ${KPN_LIBRARIES}/libc.a ${KPN_LIBRARIES}/libsemihost.a ${KPN_LIBGCC})
endfunction()
