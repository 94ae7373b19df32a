#include "query/access/password.h"

#include <crypt.h>
#include <ctype.h>
#include <openssl/crypto.h>

#include "runtime/core.h"
#include "runtime/random.h"

#define BCRYPT_DIGITS "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum {
	COST = 10, /* Cassandra's default. */
	COST_MIN = 4,
	SALT_BYTES = 16,
	PREFIX_LENGTH = sizeof("$2a$10$") - 1,
	HASH_LENGTH = sizeof(struct password_hash) - 1,
};

struct job {
	struct slice password;
	const char *setting;
	struct password_hash result; /* Empty if the setting is not valid. */
};

static void
run_bcrypt(void *arg)
{
	struct job *job = arg;
	struct crypt_data *data = xcalloc(1, sizeof(*data));
	slice_store((uint8_t *)data->input,
		    slice_of(job->password.ptr, MIN(job->password.len, PASSWORD_BYTES_USED)));
	const char *hash = crypt_rn(data->input, job->setting, data, sizeof(*data));
	if (hash != NULL && strlen(hash) == HASH_LENGTH)
		memcpy(job->result.text, hash, HASH_LENGTH);
	OPENSSL_cleanse(data, sizeof(*data));
	free(data);
}

struct password_hash
password_hash(struct slice password)
{
	char salt[SALT_BYTES], setting[CRYPT_GENSALT_OUTPUT_SIZE];
	random_bytes(salt, sizeof(salt));
	struct job job = {password, crypt_gensalt_rn("$2a$", COST, salt, sizeof(salt), setting,
						     sizeof(setting))};
	ASSERT(job.setting != NULL);
	core_run_blocking(run_bcrypt, &job);
	return job.result;
}

bool
password_matches(struct slice password, const struct password_hash *hash)
{
	if (hash->text[0] == '\0') {
		password_hash(password);
		return false;
	}
	struct job job = {password, hash->text};
	core_run_blocking(run_bcrypt, &job);
	/* bcrypt stops at a NUL, so it would take any ending after the right beginning. */
	return CRYPTO_memcmp(job.result.text, hash->text, HASH_LENGTH) == 0 &&
	       memchr(password.ptr, 0, password.len) == NULL;
}

struct error *
password_parse_hash(struct arena *arena, const char *text, struct password_hash *hash)
{
	bool has_form = strlen(text) == HASH_LENGTH && strncmp(text, "$2", 2) == 0 &&
			strchr("aby", text[2]) != NULL && text[3] == '$' &&
			isdigit((uint8_t)text[4]) && isdigit((uint8_t)text[5]) && text[6] == '$' &&
			strspn(text + PREFIX_LENGTH, BCRYPT_DIGITS) == HASH_LENGTH - PREFIX_LENGTH;
	int cost = has_form ? 10 * (text[4] - '0') + text[5] - '0' : 0;
	if (cost < COST_MIN)
		return error_invalid(arena, "Invalid hashed password value. Please use jBcrypt.");
	if (cost > PASSWORD_COST_MAX)
		return error_invalid(arena, "The cost of a hashed password may be at most %d",
				     PASSWORD_COST_MAX);
	memcpy(hash->text, text, sizeof(hash->text));
	return NULL;
}
