"""Everything that Numba compiles. It is imported only when a tape first runs.

`kernel` loops over a tape and calls one small function for each instruction. `instructions` has the templates
of those functions, and `jit` fills them in from the calculus table and keeps the machine code on disk. So a
program waits only for the ops that it uses, once, and a custom op never recompiles the kernel.
"""
