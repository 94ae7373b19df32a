#include "http/data/arguments.h"

#include <inttypes.h>

#include "query/ddl/schema_edit.h"
#include "types/number.h"

const char *
json_kind_name(enum json_kind kind)
{
	static const char *const names[] = {
		[JSON_NULL] = "null",	    [JSON_BOOLEAN] = "true or false",
		[JSON_NUMBER] = "a number", [JSON_STRING] = "a string",
		[JSON_ARRAY] = "an array",  [JSON_OBJECT] = "an object",
	};
	return names[kind];
}

const struct json *
data_member(const struct json *object, const char *key)
{
	const struct json *member = object != NULL ? json_member(object, key) : NULL;
	return member != NULL && member->kind != JSON_NULL ? member : NULL;
}

static bool
is_listed(const char *names, struct slice name)
{
	for (const char *at = names; *at != '\0'; at += *at == ' ') {
		size_t length = strcspn(at, " ");
		if (slice_equal(slice_of(at, length), name))
			return true;
		at += length;
	}
	return false;
}

struct error *
data_check_members(struct arena *arena, const struct json *object, const char *what,
		   const char *known)
{
	if (object == NULL)
		return NULL;
	json_for_each(member, object) {
		if (!is_listed(known ?: "", member->key))
			return data_error(arena, DATA_COMMAND_FIELD_UNKNOWN,
					  "%s is not a field of %s, which takes: %s",
					  data_quote(arena, member->key), what, known ?: "none");
	}
	return NULL;
}

struct error *
data_get(struct arena *arena, const struct json *object, const char *key, enum json_kind kind,
	 const struct json **member)
{
	const struct json *found = data_member(object, key);
	if (found != NULL && found->kind != kind)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"%s\" must be %s, not %s", key, json_kind_name(kind),
				  json_kind_name(found->kind));
	*member = found ?: *member;
	return NULL;
}

struct error *
data_require(struct arena *arena, const struct json *object, const char *key, enum json_kind kind,
	     const struct json **member)
{
	*member = NULL;
	TRY(data_get(arena, object, key, kind, member));
	if (*member == NULL)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"%s\" is missing: it must be %s", key, json_kind_name(kind));
	return NULL;
}

struct error *
data_get_boolean(struct arena *arena, const struct json *object, const char *key, bool *value)
{
	const struct json *member = NULL;
	TRY(data_get(arena, object, key, JSON_BOOLEAN, &member));
	if (member != NULL)
		*value = json_is_true(member);
	return NULL;
}

bool
json_to_integer(const struct json *json, int64_t *value)
{
	enum {
		TEXT_BYTES_MAX = 100
	};
	SCOPED(decimal_clear) struct decimal number = decimal_of_integer(0);
	if (json->kind != JSON_NUMBER || json->text.len > TEXT_BYTES_MAX ||
	    !decimal_parse(json->text, &number) || number.scale < -TEXT_BYTES_MAX)
		return false;
	if (number.scale < 0)
		decimal_pad(&number, -number.scale);
	for (; number.scale > 0 && mpz_sgn(number.unscaled) != 0; number.scale--)
		if (mpz_tdiv_q_ui(number.unscaled, number.unscaled, 10) != 0)
			return false;
	*value = mpz_get_si(number.unscaled);
	return mpz_fits_slong_p(number.unscaled);
}

bool
json_to_direction(const struct json *json, bool *descending)
{
	int64_t number;
	if (!json_to_integer(json, &number))
		return false;
	*descending = number < 0;
	return number == 1 || number == -1;
}

struct error *
data_get_integer(struct arena *arena, const struct json *object, const char *key, int64_t min,
		 int64_t max, int64_t *value)
{
	const struct json *member = data_member(object, key);
	if (member == NULL || (json_to_integer(member, value) && *value >= min && *value <= max))
		return NULL;
	return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
			  "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, key, min,
			  max);
}

struct error *
data_get_string(struct arena *arena, const struct json *object, const char *key, const char **value)
{
	const struct json *member = NULL;
	TRY(data_get(arena, object, key, JSON_STRING, &member));
	if (member == NULL)
		return NULL;
	*value = arena_string(arena, member->text);
	if (strlen(*value) < member->text.len)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"%s\" must not hold a NUL", key);
	return NULL;
}

struct error *
data_require_name(struct arena *arena, const struct json *object, const char *key,
		  const char **name)
{
	const struct json *member;
	TRY(data_require(arena, object, key, JSON_STRING, &member));
	*name = arena_string(arena, member->text);
	if (strlen(*name) == member->text.len && is_plain_name(*name) &&
	    member->text.len <= DATA_NAME_MAX)
		return NULL;
	return data_error(arena, DATA_UNSUPPORTED_SCHEMA_NAME,
			  "%s is not a valid name: use 1 to %d letters, digits and underscores",
			  data_quote(arena, member->text), DATA_NAME_MAX);
}
