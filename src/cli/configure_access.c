#include "cli/configure_access.h"

#define CLASS_PREFIX "org.apache.cassandra.auth."

/** A key of cassandra.yaml that names one of two classes. */
struct class_choice {
	const char *key;
	const char *off;
	const char *on;
};

static const struct class_choice authenticators = {"authenticator", "AllowAllAuthenticator",
						   "PasswordAuthenticator"};
static const struct class_choice authorizers = {"authorizer", "AllowAllAuthorizer",
						"CassandraAuthorizer"};

/* Leaves *@is_on as it is if there is no *@name, and then fills that in. */
static struct error *
choose_class(struct arena *arena, const struct class_choice *choice, const char **name, bool *is_on)
{
	if (*name == NULL)
		*name = *is_on ? choice->on : choice->off;
	if (strncmp(*name, CLASS_PREFIX, strlen(CLASS_PREFIX)) == 0)
		*name += strlen(CLASS_PREFIX);
	*is_on = strcmp(*name, choice->on) == 0;
	if (*is_on || strcmp(*name, choice->off) == 0)
		return NULL;
	return error_new(arena, ERROR_CONFIG, "%s: '%s' is not %s or %s", choice->key, *name,
			 choice->off, choice->on);
}

struct error *
configure_access(struct arena *arena, struct settings *settings, struct access_config *config)
{
	bool has_logins = settings->auth;
	TRY(choose_class(arena, &authenticators, &settings->authenticator, &has_logins));
	bool has_permissions = has_logins;
	TRY(choose_class(arena, &authorizers, &settings->authorizer, &has_permissions));
	if (settings->auth && !(has_logins && has_permissions))
		return error_new(
			arena, ERROR_CONFIG,
			"--auth means PasswordAuthenticator and CassandraAuthorizer; leave "
			"out either it or the authenticator and authorizer that allow all");
	if (!has_logins && has_permissions)
		return error_new(arena, ERROR_CONFIG,
				 "CassandraAuthorizer needs logins: authenticator: "
				 "PasswordAuthenticator");
	settings->auth = has_logins;
	*config = (struct access_config){
		.level = has_permissions ? PROTECTION_PERMISSIONS
			 : has_logins	 ? PROTECTION_LOGINS
					 : PROTECTION_NONE,
		.superuser_password = settings->superuser_password,
		.resets_superuser = settings->reset_superuser,
		.audits_without_logins = settings->audit_log == AUDIT_LOG_ALWAYS,
		.audit_bytes_max = settings->audit_log_size,
	};
	if (settings->audit_log != AUDIT_LOG_NEVER)
		config->audit_directory =
			settings->audit_logs_dir
				?: arena_printf(arena, "%s/audit", settings->data_directory);
	return NULL;
}
