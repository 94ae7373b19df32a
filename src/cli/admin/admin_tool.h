/* admin_tool.h: nodetool's verbs, sent to a node's HTTP port. */
#pragma once
#include <stdio.h>

#include "base/base.h"

bool admin_has_verb(const char *name);
void admin_print_verbs(FILE *out);
/** @argv[0] is one of those verbs. Returns the exit status. */
int admin_main(int argc, char **argv);
