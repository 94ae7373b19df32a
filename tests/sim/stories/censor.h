/* censor.h: faults for chosen messages between chosen nodes. The rest pass. */
#pragma once
#include "sim/frames.h"
#include "sim/run.h"

/** A kind that stands for a replica's writes, sent directly or by way of another. */
enum {
	KIND_WRITES = -3
};

struct censor_rule {
	const struct machine *from; /* Either may be NULL, for any. */
	const struct machine *to;
	int kind;
	enum sim_message_fault fault;
};

struct censor {
	struct run *run;
	VEC(struct censor_rule) rules;
};

/** Before the first node starts. */
void censor_install(struct censor *censor, struct run *run);
void censor_add(struct censor *censor, const struct machine *from, const struct machine *to,
		int kind, enum sim_message_fault fault);
/** Drop the rules. What they have held back stays so. */
void censor_lift(struct censor *censor);
/** Drop them, and deliver that. */
void censor_release(struct censor *censor);
