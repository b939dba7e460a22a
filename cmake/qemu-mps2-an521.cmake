# Toolchain file for QEMU's `mps2-an521` machine with two Cortex-M33 cores.
set(CMAKE_SYSTEM_PROCESSOR arm)
set(KPN_BOARD qemu-mps2-an521)
set(KPN_TRIPLE thumbv8m.main-none-eabi)
# Only core 1 has an FPU and the DSP extension, and any code may run on either core.
set(KPN_PROCESSOR_FLAGS "-mcpu=cortex-m33+nodsp+nofp -mfloat-abi=soft")
set(KPN_BOARD_CORES 2 CACHE STRING "The board's cores")
# The image lies in the largest RAM, and its vector table where core 0 looks for it at reset.
set(KPN_RAM_START 0x80000000)
set(KPN_RAM_BYTES 0x1000000 CACHE STRING "The board's RAM")
set(KPN_LINK_OPTIONS LINKER:--defsym=__boot_start=0x10000000)
set(KPN_PICOLIBC /usr/lib/picolibc/arm-none-eabi)
set(KPN_LIBRARIES ${KPN_PICOLIBC}/lib/thumb/v8-m.main/nofp)
execute_process(COMMAND arm-none-eabi-gcc -mthumb -march=armv8-m.main -mfloat-abi=soft
                        -print-libgcc-file-name
                OUTPUT_VARIABLE KPN_LIBGCC OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
