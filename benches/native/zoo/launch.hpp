// How a kernel of the zoo is launched, and what it writes.
#pragma once

struct Launch {
  int h, w;
  int block_h = 1, block_w = 256;
  // Otherwise the block is a choice for CUDA, and OpenCL makes its own.
  bool needs_block = false;
  // The elements of the output for each index.
  int planes = 1;
  // With none, the output must have the host's bits.
  double tolerance = 0;
};
