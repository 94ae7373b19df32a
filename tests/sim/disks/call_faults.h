/* call_faults.h: one disk call of the script goes wrong. */
#pragma once
#include "sim/run.h"

enum call_fault {
	CALL_FAILS,
	CALL_FAILS_THEN_POWER_IS_CUT, /* Shows whether anything rested on the call. */
	CALL_FINDS_DISK_FULL,	      /* And so do those after it, until a statement fails. */
	CALL_LOSES_POWER,
	CALL_IS_KILLED,
	CALL_FAULT_COUNT,
};

void call_fault_play(struct run *run, enum call_fault fault, uint64_t call);
