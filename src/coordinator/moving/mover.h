/*
 * mover.h: keeping a shard's data where placement wants it. While a transition is under way the
 * shard copies its share of the ranges that change hands. At other times it hands over, and then
 * deletes, whatever it holds but does not own.
 */
#pragma once
#include "coordinator/state.h"

/** Its fiber counts among the coordinator's replayers. */
void mover_start(struct coordinator *coordinator);
/** With the coordinator's stopping event set: make that fiber notice. */
void mover_interrupt(struct coordinator *coordinator);
/** Once it has ended. */
void mover_free(struct coordinator *coordinator);

/** Whether no transition is under way, and this shard is known to hold only what it owns. */
bool moving_is_settled(const struct coordinator *coordinator);
/** Whether the shard of a leaving node has no data, hint or batch left for anyone. */
bool moving_has_let_go(const struct coordinator *coordinator);
