/* bench.h: `manto bench`, a load generator for any CQL server that checks what it reads. */
#pragma once

/** @argv[0] is the verb. Returns the exit status. */
int bench_main(int argc, char **argv);
