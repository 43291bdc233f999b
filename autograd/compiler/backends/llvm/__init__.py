"""Machine code, by way of LLVM's text IR. Read `builder`, `arithmetic`, `maps`, `products`, `module`, `jit`."""
