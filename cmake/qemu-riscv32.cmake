# Toolchain file for QEMU's `virt` machine with RV32IM harts, which have no atomic instructions.
set(CMAKE_SYSTEM_PROCESSOR riscv32)
set(KPN_BOARD qemu-riscv32)
set(KPN_TRIPLE riscv32-unknown-elf)
set(KPN_PROCESSOR_FLAGS "-march=rv32im_zicsr -mabi=ilp32")
# Aligned words are loaded and stored whole, so the port needs no atomics library.
set(KPN_PORT_FLAGS "SHELL:-Xclang -target-feature -Xclang +forced-atomics" -Wno-atomic-alignment)
set(KPN_RAM_START 0x80000000)
set(KPN_PICOLIBC /usr/lib/picolibc/riscv64-unknown-elf)
set(KPN_LIBRARIES ${KPN_PICOLIBC}/lib/rv32im/ilp32)
execute_process(COMMAND riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 -print-libgcc-file-name
                OUTPUT_VARIABLE KPN_LIBGCC OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
