/* operator.h: one who changes the ring amid the traffic and the faults, one change at a time. */
#pragma once
#include "sim/session.h"

/** Make its table, in the keyspace ks. In a session's fiber; yields. */
void operator_create(struct session *session);
/** Make a few changes, and strike at some of their steps. Likewise. */
void operator_play(struct session *session);
/** Once the run is calm: fail unless every node holds only what it owns. From outside fibers. */
void operator_inspect(struct run *run);
