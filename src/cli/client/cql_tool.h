/* cql_tool.h: `manto cql`, which runs statements and scripts. */
#pragma once

/** @argv[0] is the verb. Returns the exit status. */
int cql_main(int argc, char **argv);
