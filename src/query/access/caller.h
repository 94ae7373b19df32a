/* caller.h: on whose behalf a request runs. */
#pragma once
#include <stdint.h>

/** Zeroed, it is anonymous, and may do nothing in a cluster that requires logins. */
struct caller {
	uint64_t role;	  /* Its id. */
	const char *name; /* Borrowed. */
};

/** For the server's own statements, which are not checked. */
#define CALLER_SERVER ((struct caller){UINT64_MAX, "system"})
