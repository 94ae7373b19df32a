/* rest.h: nodes that are left alone come to rest. */
#pragma once
#include "sim/run.h"

/** Fail unless a time comes in which no node writes to any table, even its own. Yields. */
void rest_check(struct run *run);
