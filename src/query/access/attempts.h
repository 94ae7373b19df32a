/*
 * attempts.h: how fast passwords can be guessed. All on core 0.
 *
 * Failures count against one name at one client address, so a stranger elsewhere locks nobody out.
 * Addresses take turns at the hashing thread, so one with many attempts delays only itself.
 */
#pragma once
#include "base/hash_map.h"
#include "base/list.h"
#include "query/access/password.h"
#include "runtime/address.h"
#include "runtime/sync.h"

enum {
	FAILURES_AT_ONCE = 10, /* After those, one for each FAILURE_FORGIVEN_NS. */
	ATTEMPTS_OF_SOURCE_MAX = 256,
	ATTEMPTS_MAX = 1024,
};

#define FAILURE_FORGIVEN_NS SECOND
#define ATTEMPT_PATIENCE_NS (5 * SECOND)

/** A keyed digest, which tells nothing outside this process. */
struct fingerprint {
	uint8_t bytes[32];
};

struct attempt {
	struct address client;
	struct fingerprint name;
	struct fingerprint proof; /* Of the name, the password and the stored hash. */
	struct slice password;
	struct password_hash hash; /* Empty if there is no such role, or it has no password. */
};

enum attempt_outcome {
	ATTEMPT_RIGHT,
	ATTEMPT_WRONG,
	ATTEMPT_WRONG_AGAIN, /* As the last time, so it is no new guess. */
	ATTEMPT_REFUSED,     /* Untried. */
};

struct attempts {
	struct hash_map sources;
	struct hash_map accounts;
	struct list idle_accounts; /* Least recently used first. */
	struct hash_map proven;	   /* By name. */
	size_t waiting;
	struct mutex hashing;
	struct mutex new_passwords; /* They take their turns as if they were one more address. */
};

void attempts_init(struct attempts *attempts);
void attempts_free(struct attempts *attempts);
/** Yields. */
enum attempt_outcome attempts_judge(struct attempts *attempts, const struct attempt *attempt);

bool fingerprint_equal(const struct fingerprint *a, const struct fingerprint *b);
/** Without its port. An IPv6 host has a whole /64 to choose from, so that is one source. */
struct address attempt_source(struct address client);
