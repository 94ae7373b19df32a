#include "cli/settings/quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* Largest first, and the spelling to print before its synonyms. */
static const struct unit {
	enum quantity_kind kind;
	const char *name;
	uint64_t factor;
} units[] = {
	{QUANTITY_COUNT, "", 1},
	{QUANTITY_BYTES, "TiB", 1024 * GIB},
	{QUANTITY_BYTES, "TB", 1024 * GIB},
	{QUANTITY_BYTES, "T", 1024 * GIB},
	{QUANTITY_BYTES, "GiB", GIB},
	{QUANTITY_BYTES, "GB", GIB},
	{QUANTITY_BYTES, "G", GIB},
	{QUANTITY_BYTES, "MiB", MIB},
	{QUANTITY_BYTES, "MB", MIB},
	{QUANTITY_BYTES, "M", MIB},
	{QUANTITY_BYTES, "KiB", KIB},
	{QUANTITY_BYTES, "KB", KIB},
	{QUANTITY_BYTES, "K", KIB},
	{QUANTITY_BYTES, "B", 1},
	{QUANTITY_MILLISECONDS, "d", 86400000},
	{QUANTITY_MILLISECONDS, "h", 3600000},
	{QUANTITY_MILLISECONDS, "m", 60000},
	{QUANTITY_MILLISECONDS, "s", 1000},
	{QUANTITY_MILLISECONDS, "ms", 1},
};

bool
quantity_parse(enum quantity_kind kind, const char *text, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789");
	errno = 0;
	uint64_t number = strtoull(text, NULL, 10);
	if (digits == 0 || errno != 0)
		return false;
	for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++) {
		if (unit->kind == kind && strcasecmp(text + digits, unit->name) == 0)
			return !__builtin_mul_overflow(number, unit->factor, value);
	}
	return false;
}

const char *
quantity_format(struct arena *arena, enum quantity_kind kind, uint64_t value)
{
	const struct unit *unit = units;
	while (unit->kind != kind || value % unit->factor != 0 || (value == 0 && unit->factor > 1))
		unit++;
	return arena_printf(arena, "%" PRIu64 "%s", value / unit->factor, unit->name);
}
