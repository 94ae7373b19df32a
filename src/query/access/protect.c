#include "query/access/protect.h"

#include "base/log.h"
#include "cluster/cluster.h"
#include "query/access/audit.h"
#include "runtime/random.h"
#include "schema/role.h"

struct protecting {
	const struct access_config *config;
	struct password_hash hash; /* Empty if no password was given. */
	bool has_raised;
	bool has_set_superuser;
};

static struct error *
no_password(struct arena *arena, const char *flag)
{
	return error_new(arena, ERROR_CONFIG,
			 "%s needs a password for the superuser, " FIRST_SUPERUSER
			 ": put it in the variable MANTO_SUPERUSER_PASSWORD. There is no default",
			 flag);
}

static struct error *
decide(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	struct protecting *protecting = context;
	const struct access_config *config = protecting->config;
	struct protection protection = schema->protection;
	bool is_first = protection.level == PROTECTION_NONE;
	if (is_first && config->level == PROTECTION_NONE)
		return error_new(
			arena, ERROR_CONFIG,
			"--reset-superuser: this cluster has no logins; --auth turns them on");
	protecting->has_raised = protection.level < config->level;
	protecting->has_set_superuser = is_first || config->resets_superuser;
	if (protecting->has_set_superuser) {
		if (protecting->hash.text[0] == '\0')
			return no_password(arena, is_first ? "--auth" : "--reset-superuser");
		const struct role *old = schema_role(schema, FIRST_SUPERUSER);
		struct role_definition superuser = {FIRST_SUPERUSER, protecting->hash.text, true,
						    true};
		superuser.member_of = old ? old->definition.member_of : superuser.member_of;
		schema_put_role(change, &superuser);
	}
	if (is_first)
		random_bytes(protection.key, sizeof(protection.key));
	protection.level = config->level;
	if (protecting->has_raised)
		schema_put_protection(change, &protection);
	return NULL;
}

static void
report(struct access *access, struct arena *arena, const char *type, const char *what)
{
	log_warn("%s", what);
	audit_change(access, arena, &(struct audit_event){type, CALLER_SERVER, .operation = what});
}

struct error *
access_protect(struct access *access, struct cluster *cluster, struct arena *arena,
	       const struct access_config *config)
{
	enum protection_level level = cluster->state->schema->protection.level;
	if (level > config->level)
		log_info("the cluster requires %s, so this node does too",
			 level == PROTECTION_LOGINS ? "logins" : "logins and permissions");
	if (level >= config->level && !config->resets_superuser)
		return NULL;
	struct protecting protecting = {config};
	if (config->superuser_password != NULL)
		protecting.hash =
			access_hash_password(access, slice_of_string(config->superuser_password));
	TRY(cluster_change_schema(cluster, arena, decide, &protecting));
	if (protecting.has_raised)
		report(access, arena, "REQUIRE_LOGINS",
		       config->level == PROTECTION_LOGINS
			       ? "every node of the cluster now requires logins"
			       : "every node of the cluster now requires logins and permissions");
	if (config->resets_superuser)
		report(access, arena, "RESET_SUPERUSER",
		       "the role " FIRST_SUPERUSER " was reset; leave --reset-superuser out of the "
		       "next start");
	return NULL;
}
