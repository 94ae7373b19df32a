/* watch.h: fibers waiting for a descriptor. Private to the real back end. */
#pragma once
#include "runtime/real/real.h"

/** Zero it and set the descriptor. It joins the loop of the first core that waits on it. */
struct watch {
	int descriptor;
	bool readable; /* Its user clears this on finding the descriptor drained. */
	bool writable;
	bool in_loop;
	int interest;
	struct fiber *reader;
	struct fiber *writer;
	struct socket_alert *alerts[2]; /* By direction. */
	uv_poll_t poll;
};

/** These may return early; false if @deadline came first. They yield. */
bool watch_wait_readable(struct watch *watch, uint64_t deadline);
bool watch_wait_writable(struct watch *watch, uint64_t deadline);
void watch_alert(struct watch *watch, enum socket_direction direction, struct socket_alert *alert);
void watch_wake(struct watch *watch);
/** So that another core may take it up. Yields. */
void watch_leave_loop(struct watch *watch);
/** Leave the loop, and free @owner, which holds @watch, once the loop has let go of it. */
void watch_free_with(struct watch *watch, void *owner);
