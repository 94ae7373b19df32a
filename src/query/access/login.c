#include "query/access/login.h"

#include <openssl/evp.h>

#include "base/utf8.h"
#include "cluster/cluster.h"
#include "query/access/access.h"
#include "query/access/attempts.h"
#include "query/access/audit.h"
#include "runtime/mailbox.h"
#include "runtime/random.h"

#define REMEMBERED_NS (600 * SECOND)

enum {
	REMEMBERED_MAX = 4096,
	NAME_BYTES_SHOWN = 256,
};

/** What the shards share. All but the constant config and key belongs to core 0. */
struct access_node {
	const struct access_config *config;
	uint8_t key[16];
	struct attempts attempts;
	struct audit_log *audit;
	/* While a node that wants logins has no roles yet. Set before any other shard reads it. */
	struct password_hash first_hash;
};

struct remembered {
	struct remembered_key {
		struct address source;
		uint32_t padding;
		uint64_t role;
	} key;
	struct fingerprint proof;
	uint64_t until;
};

struct access {
	struct access_node *node;
	const struct cluster *cluster;
	EVP_MD *sha256;
	EVP_MD_CTX *digest;
	struct hash_map remembered;
};

void
access_open(const struct access_config *config, struct cluster *const *clusters,
	    struct access **shards)
{
	struct access_node *node = xcalloc(1, sizeof(*node));
	node->config = config;
	attempts_init(&node->attempts);
	if (config->audit_directory != NULL)
		node->audit = audit_log_new(config->audit_directory, config->audit_bytes_max);
	for (unsigned shard = 0; shard < core_count(); shard++) {
		shards[shard] = xmalloc(sizeof(struct access));
		*shards[shard] =
			(struct access){node, clusters[shard], EVP_MD_fetch(NULL, "SHA256", NULL),
					EVP_MD_CTX_new()};
		ASSERT(shards[shard]->sha256 != NULL && shards[shard]->digest != NULL);
	}
	random_bytes(node->key, sizeof(node->key));
	if (config->level != PROTECTION_NONE && config->superuser_password != NULL &&
	    clusters[0]->state->schema->protection.level == PROTECTION_NONE)
		node->first_hash = password_hash(slice_of_string(config->superuser_password));
}

static void
forget_all(struct access *access)
{
	hash_map_for_each(entry, &access->remembered)
		free(entry->value);
	hash_map_free(&access->remembered);
}

void
access_close(struct access **shards)
{
	struct access_node *node = shards[0]->node;
	for (unsigned shard = 0; shard < core_count(); shard++) {
		forget_all(shards[shard]);
		EVP_MD_CTX_free(shards[shard]->digest);
		EVP_MD_free(shards[shard]->sha256);
		free(shards[shard]);
	}
	audit_log_free(node->audit);
	attempts_free(&node->attempts);
	free(node);
}

static bool
has_roles(const struct access *access)
{
	return access->cluster->state->schema->protection.level != PROTECTION_NONE;
}

bool
access_requires_login(const struct access *access)
{
	return has_roles(access) || access->node->config->level != PROTECTION_NONE;
}

struct audit_log *
access_audit_log(const struct access *access)
{
	return access_requires_login(access) || access->node->config->audits_without_logins
		       ? access->node->audit
		       : NULL;
}

static struct fingerprint
fingerprint_of(struct access *access, struct arena *arena, const struct slice *parts, size_t count)
{
	struct buffer text = buffer_in(arena);
	buffer_put(&text, slice_of(access->node->key, sizeof(access->node->key)));
	for (size_t i = 0; i < count; i++)
		buffer_put_sized(&text, parts[i]);
	struct fingerprint fingerprint;
	bool ok = EVP_DigestInit_ex2(access->digest, access->sha256, NULL) &&
		  EVP_DigestUpdate(access->digest, text.data, text.len) &&
		  EVP_DigestFinal_ex(access->digest, fingerprint.bytes, NULL);
	ASSERT(ok);
	return fingerprint;
}

/** One call of access_login(). Core 0 reads and fills it while the caller waits. */
struct login {
	struct access *access;
	struct arena *arena;
	const struct credentials *credentials;
	struct caller caller; /* Whom it claims to be; the role is 0 if there is none. */
	struct attempt attempt;
	enum attempt_outcome outcome;
};

static struct password_hash
stored_hash(const struct role *role)
{
	struct password_hash hash = {0};
	if (role != NULL)
		memcpy(hash.text, role->definition.password_hash,
		       strnlen(role->definition.password_hash, sizeof(hash.text) - 1));
	return hash;
}

static const struct role *
claimed_role(const struct login *login)
{
	if (strlen(login->caller.name) != login->credentials->name.len)
		return NULL;
	return schema_role(login->access->cluster->state->schema, login->caller.name);
}

static struct remembered_key
remembered_key(const struct login *login)
{
	return (struct remembered_key){attempt_source(login->attempt.client), 0,
				       login->caller.role};
}

/* Another password takes the entry away, so this is no way round the limit on guesses. */
static bool
is_remembered(const struct login *login)
{
	struct hash_map *map = &login->access->remembered;
	struct remembered_key key = remembered_key(login);
	const struct remembered *entry = hash_map_get(map, slice_of(&key, sizeof(key)));
	if (entry != NULL && clock_monotonic_ns() < entry->until &&
	    fingerprint_equal(&entry->proof, &login->attempt.proof))
		return true;
	free(hash_map_remove(map, slice_of(&key, sizeof(key))));
	return false;
}

static void
remember(const struct login *login)
{
	struct hash_map *map = &login->access->remembered;
	if (map->count >= REMEMBERED_MAX)
		forget_all(login->access);
	struct remembered *entry = xmalloc(sizeof(*entry));
	*entry = (struct remembered){remembered_key(login), login->attempt.proof,
				     deadline_after(REMEMBERED_NS)};
	struct slice key = slice_of(&entry->key, sizeof(entry->key));
	free(hash_map_remove(map, key));
	hash_map_put(map, key, entry);
}

static void
judge_on_core_0(void *arg)
{
	struct login *login = arg;
	login->outcome = attempts_judge(&login->access->node->attempts, &login->attempt);
}

static struct error *
wrong_credentials(const struct login *login)
{
	return error_new(login->arena, ERROR_BAD_CREDENTIALS,
			 "Provided username %.*s and/or password are incorrect",
			 SLICE_PRINT(utf8_prefix(login->credentials->name, NAME_BYTES_SHOWN)));
}

static struct error *
check_standing(const struct login *login)
{
	const struct role *role = claimed_role(login);
	/* The password may have changed while it was being checked. */
	if (role == NULL || strcmp(role->definition.password_hash, login->attempt.hash.text) != 0)
		return wrong_credentials(login);
	if (!role->definition.can_login)
		return error_new(login->arena, ERROR_BAD_CREDENTIALS,
				 "%s is not permitted to log in", login->caller.name);
	return access_check(login->access->cluster, login->arena, login->caller, 0,
			    resource_all(RESOURCE_ALL_KEYSPACES));
}

static struct error *
judge(struct login *login)
{
	const struct credentials *credentials = login->credentials;
	login->attempt.name = fingerprint_of(login->access, login->arena, &credentials->name, 1);
	core_call(0, judge_on_core_0, login);
	if (login->outcome == ATTEMPT_REFUSED)
		return error_new(login->arena, ERROR_OVERLOADED,
				 "Too many login attempts; try again in a few seconds");
	struct error *error = login->outcome != ATTEMPT_RIGHT		 ? wrong_credentials(login)
			      : login->caller.role == CALLER_SERVER.role ? NULL
									 : check_standing(login);
	if (error == NULL && credentials->are_repeated)
		remember(login);
	if (login->outcome != ATTEMPT_WRONG_AGAIN)
		audit_login(login->access, login->arena, credentials, login->caller, error);
	return error;
}

struct error *
access_login(struct access *access, struct arena *arena, const struct credentials *credentials,
	     struct caller *caller)
{
	struct login login = {access, arena, credentials,
			      .caller.name = arena_string(arena, credentials->name),
			      .attempt = {credentials->client, .password = credentials->password}};
	const struct role *role = claimed_role(&login);
	login.caller.role = role ? role->id : 0;
	login.attempt.hash = stored_hash(role);
	/* A node that waits for its cluster has no roles, yet `manto init` must reach it. */
	if (!has_roles(access) && slice_equal(credentials->name, SLICE_LITERAL(FIRST_SUPERUSER))) {
		login.caller.role = CALLER_SERVER.role;
		login.attempt.hash = access->node->first_hash;
	}
	struct slice parts[] = {credentials->name, credentials->password,
				slice_of_string(login.attempt.hash.text)};
	login.attempt.proof = fingerprint_of(access, arena, parts, ARRAY_SIZE(parts));
	bool is_known = credentials->are_repeated && role != NULL && is_remembered(&login);
	TRY(is_known ? check_standing(&login) : judge(&login));
	*caller = login.caller;
	return NULL;
}

struct hashing {
	struct attempts *attempts;
	struct slice password;
	struct password_hash hash;
};

static void
hash_on_core_0(void *arg)
{
	struct hashing *hashing = arg;
	SCOPED(mutex_release) struct mutex *turn = mutex_lock(&hashing->attempts->new_passwords);
	SCOPED(mutex_release) struct mutex *thread = mutex_lock(&hashing->attempts->hashing);
	hashing->hash = password_hash(hashing->password);
}

struct password_hash
access_hash_password(struct access *access, struct slice password)
{
	struct hashing hashing = {&access->node->attempts, password};
	core_call(0, hash_on_core_0, &hashing);
	return hashing.hash;
}
