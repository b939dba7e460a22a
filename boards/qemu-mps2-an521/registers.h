/* The secure addresses of the registers that the board uses, for C and assembly. */
#ifndef KPN_AN521_REGISTERS_H
#define KPN_AN521_REGISTERS_H

#define CPU_IDENTITY 0x5001f000 /* each core reads its own number */
#define INITSVTOR1 0x50021114   /* the vector table with which core 1 leaves reset */
#define CPUWAIT 0x50021118      /* a bit holds each core in reset */
#define FPGA_COUNTER 0x50302018

#endif
