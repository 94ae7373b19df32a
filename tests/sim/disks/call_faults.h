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
	SYNC_FAILS_THEN_RETRY_LOSES_POWER = CALL_FAULT_COUNT,
};

void call_fault_play(struct run *run, enum call_fault fault, uint64_t call);

enum {
	RETRY_CUT_COUNT = 3
};

/** The @sync-th sync fails, and the power goes in what follows: the higher @cut, the later. */
void sync_fault_play(struct run *run, unsigned cut, uint64_t sync);
