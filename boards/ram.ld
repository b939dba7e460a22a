/* The whole image in RAM, then the heap, then a stack for each core. The link defines __ram_start,
 * __ram_bytes, __stack_bytes and __cores, and __boot_start if the processor reads a table there at
 * reset. */
ENTRY(kpn_board_entry)

SECTIONS {
  . = DEFINED(__boot_start) ? __boot_start : __ram_start;
  .boot : { KEEP(*(.boot)) }

  . = __ram_start;
  .text : { KEEP(*(.text.entry)) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .init_array : {
    __preinit_array_start = .;
    KEEP(*(.preinit_array))
    __preinit_array_end = .;
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    __init_array_end = .;
    __fini_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
    __fini_array_end = .;
  }
  .got : { *(.got .got.*) }
  .data : { *(.data .data.* .sdata .sdata.*) }

  /* The template from which picolibc makes each core's thread-local variables. */
  .tdata : ALIGN(16) { *(.tdata .tdata.*) }
  .tbss : ALIGN(16) { *(.tbss .tbss.*) }
  __tdata_source = ADDR(.tdata);
  __tdata_size = SIZEOF(.tdata);
  __tbss_offset = ADDR(.tbss) - ADDR(.tdata);
  __tbss_size = SIZEOF(.tbss);
  __tls_size = __tbss_offset + __tbss_size;
  __arm32_tls_tcb_offset = MAX(8, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));
  __arm64_tls_tcb_offset = MAX(16, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));

  .bss : ALIGN(64) {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    __bss_end = ALIGN(64);
  }
  /DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.*) }

  __ram_end = __ram_start + __ram_bytes;
  __heap_start = __bss_end;
  __heap_end = __ram_end - __cores * __stack_bytes;
  ASSERT(__heap_start <= __heap_end, "the program and its stacks do not fit in RAM")
}
