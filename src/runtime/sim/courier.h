/* courier.h: loses, delays and repeats whole messages on one direction of a connection. */
#pragma once
#include "runtime/sim/sim.h"

struct courier;

struct courier *courier_new(const struct sim_host *from, const struct sim_host *to);
/** @courier may be NULL. */
void courier_free(struct courier *courier);
/** Take the next @bytes of the stream, and return what travels now. Valid until the next call. */
struct slice courier_carry(struct courier *courier, struct slice bytes);
/** All that it holds back, which travels now. Valid likewise. */
struct slice courier_release(struct courier *courier);
