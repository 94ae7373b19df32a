#include "query/access/attempts.h"

#include <openssl/crypto.h>

enum {
	ACCOUNTS_MAX = 4096,
	PROVEN_MAX = 4096,
};

/** An address with attempts under way. */
struct source {
	struct address address;
	size_t waiting;
	struct mutex turn;
};

/** One name at one address, with attempts under way or failures to its name. */
struct account {
	struct account_key {
		struct address source;
		struct fingerprint name;
	} key;
	size_t waiting;
	uint64_t forgiven_at; /* When no failure counts any more. */
	struct fingerprint last_wrong;
	struct list link;
};

struct proven {
	struct fingerprint name;
	struct fingerprint proof;
};

#define KEY_OF(field) slice_of(&(field), sizeof(field))

bool
fingerprint_equal(const struct fingerprint *a, const struct fingerprint *b)
{
	return CRYPTO_memcmp(a, b, sizeof(*a)) == 0;
}

struct address
attempt_source(struct address client)
{
	/* Loopback and mapped IPv4 addresses begin with zeros, and are told apart by their ends. */
	static const uint8_t zeros[8];
	if (client.length == 16 && memcmp(client.bytes, zeros, sizeof(zeros)) != 0)
		memset(client.bytes + 8, 0, 8);
	return address_with_port(client, 0);
}

static void
free_values(struct hash_map *map)
{
	hash_map_for_each(entry, map)
		free(entry->value);
	hash_map_free(map);
}

void
attempts_init(struct attempts *attempts)
{
	*attempts = (struct attempts){0};
	list_init(&attempts->idle_accounts);
}

void
attempts_free(struct attempts *attempts)
{
	free_values(&attempts->sources);
	free_values(&attempts->accounts);
	free_values(&attempts->proven);
}

static void
forget_account(struct attempts *attempts, struct account *account)
{
	list_remove(&account->link);
	free(hash_map_remove(&attempts->accounts, KEY_OF(account->key)));
}

static struct account *
enter_account(struct attempts *attempts, const struct attempt *attempt)
{
	struct account_key key = {attempt_source(attempt->client), attempt->name};
	struct account *account = hash_map_get(&attempts->accounts, KEY_OF(key));
	if (account == NULL) {
		account = xcalloc(1, sizeof(*account));
		account->key = key;
		list_init(&account->link);
		hash_map_put(&attempts->accounts, KEY_OF(account->key), account);
	}
	list_remove(&account->link);
	account->waiting++;
	return account;
}

static void
leave_account(struct attempts *attempts, struct account *account)
{
	if (--account->waiting > 0)
		return;
	list_push_back(&attempts->idle_accounts, &account->link);
	if (account->forgiven_at == 0)
		forget_account(attempts, account);
	else if (attempts->accounts.count > ACCOUNTS_MAX)
		forget_account(attempts,
			       container_of(attempts->idle_accounts.next, struct account, link));
}

static void
count_failure(struct account *account)
{
	account->forgiven_at =
		MAX(account->forgiven_at, clock_monotonic_ns()) + FAILURE_FORGIVEN_NS;
}

/* Past the limit the right password is refused too, or the refusal would be the answer. */
static bool
judge_from_memory(const struct attempts *attempts, const struct account *account,
		  const struct attempt *attempt, enum attempt_outcome *outcome)
{
	const struct proven *proven = hash_map_get(&attempts->proven, KEY_OF(attempt->name));
	if (fingerprint_equal(&account->last_wrong, &attempt->proof))
		*outcome = ATTEMPT_WRONG_AGAIN;
	else if (account->forgiven_at >
		 deadline_after((FAILURES_AT_ONCE - 1) * FAILURE_FORGIVEN_NS))
		*outcome = ATTEMPT_REFUSED;
	else if (proven != NULL && fingerprint_equal(&proven->proof, &attempt->proof))
		*outcome = ATTEMPT_RIGHT;
	else
		return false;
	return true;
}

static void
remember_proof(struct attempts *attempts, const struct attempt *attempt)
{
	if (attempts->proven.count >= PROVEN_MAX)
		free_values(&attempts->proven);
	struct proven *proven = xmalloc(sizeof(*proven));
	*proven = (struct proven){attempt->name, attempt->proof};
	free(hash_map_remove(&attempts->proven, KEY_OF(proven->name)));
	hash_map_put(&attempts->proven, KEY_OF(proven->name), proven);
}

/* That it had to wait shows that it is not a proven password, which makes it a guess. */
static enum attempt_outcome
refuse(struct account *account, const struct attempt *attempt)
{
	if (attempt->hash.text[0] != '\0' && account->waiting == 1)
		count_failure(account);
	return ATTEMPT_REFUSED;
}

static enum attempt_outcome
judge_in_turn(struct attempts *attempts, struct account *account, const struct attempt *attempt,
	      uint64_t deadline)
{
	enum attempt_outcome outcome;
	if (judge_from_memory(attempts, account, attempt, &outcome))
		return outcome;
	if (!mutex_lock_until(&attempts->hashing, deadline)) {
		count_failure(account);
		return ATTEMPT_REFUSED;
	}
	bool is_right = password_matches(attempt->password, &attempt->hash);
	mutex_unlock(&attempts->hashing);
	if (is_right) {
		remember_proof(attempts, attempt);
		return ATTEMPT_RIGHT;
	}
	count_failure(account);
	account->last_wrong = attempt->proof;
	return ATTEMPT_WRONG;
}

static enum attempt_outcome
wait_and_judge(struct attempts *attempts, struct account *account, const struct attempt *attempt)
{
	struct source *source = hash_map_get(&attempts->sources, KEY_OF(account->key.source));
	/* When half of the places are taken, the rest are for addresses that have none. */
	if (source == NULL ? attempts->waiting >= ATTEMPTS_MAX
			   : attempts->waiting >= ATTEMPTS_MAX / 2 ||
				     source->waiting >= ATTEMPTS_OF_SOURCE_MAX)
		return refuse(account, attempt);
	if (source == NULL) {
		source = xcalloc(1, sizeof(*source));
		source->address = account->key.source;
		hash_map_put(&attempts->sources, KEY_OF(source->address), source);
	}
	source->waiting++;
	attempts->waiting++;
	uint64_t deadline = deadline_after(ATTEMPT_PATIENCE_NS);
	enum attempt_outcome outcome;
	if (mutex_lock_until(&source->turn, deadline)) {
		outcome = judge_in_turn(attempts, account, attempt, deadline);
		mutex_unlock(&source->turn);
	} else {
		outcome = refuse(account, attempt);
	}
	attempts->waiting--;
	if (--source->waiting == 0)
		free(hash_map_remove(&attempts->sources, KEY_OF(source->address)));
	return outcome;
}

enum attempt_outcome
attempts_judge(struct attempts *attempts, const struct attempt *attempt)
{
	struct account *account = enter_account(attempts, attempt);
	enum attempt_outcome outcome;
	/* Among guesses that were sent together, the right one must not overtake the others. */
	if (account->waiting > 1 || !judge_from_memory(attempts, account, attempt, &outcome))
		outcome = wait_and_judge(attempts, account, attempt);
	leave_account(attempts, account);
	return outcome;
}
