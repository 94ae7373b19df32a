/* hints.h: writes kept for replicas that missed them, and handed over when those are back. */
#pragma once

/* Both are fibers that take the coordinator. */

/** Store hints for the coordinator's unhinted deliveries, until it is drained. */
void hints_write(void *coordinator);
/** Send hints to the replicas that are up, until the coordinator is stopping. */
void hints_hand_off(void *coordinator);
