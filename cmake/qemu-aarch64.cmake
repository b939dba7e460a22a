# Toolchain file for QEMU's `virt` machine with Cortex-A53 cores.
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(KPN_BOARD qemu-aarch64)
set(KPN_TRIPLE aarch64-none-elf)
set(KPN_PROCESSOR_FLAGS "-mcpu=cortex-a53")
# QEMU puts its device tree at the start of RAM.
set(KPN_RAM_START 0x40200000)
set(KPN_PICOLIBC /usr/lib/picolibc/aarch64-linux-gnu)
set(KPN_LIBRARIES ${KPN_PICOLIBC}/lib)
execute_process(COMMAND aarch64-linux-gnu-gcc -print-libgcc-file-name
                OUTPUT_VARIABLE KPN_LIBGCC OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
