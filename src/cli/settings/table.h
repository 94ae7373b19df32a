/* table.h: the one list of settings. Private to settings/. */
#pragma once
#include "cli/settings/settings.h"

enum setting_kind {
	SETTING_TEXT,
	SETTING_SECRET, /* Text that is never shown. */
	SETTING_LIST,	/* Text with commas, or a YAML sequence. */
	SETTING_SWITCH,
	SETTING_COUNT,
	SETTING_SIZE,
	SETTING_DURATION,
	SETTING_DECIMAL,
	SETTING_CHOICE,
};

struct setting {
	const char *key; /* In system_views.settings, and in YAML, where a dot nests. */
	size_t field;
	enum setting_kind kind;
	const char *argument; /* For --help. A choice lists its words, in order, with bars. */
	const char *initial;  /* NULL if there is no default, or it is worked out at the start. */
	const char *help;
	uint64_t min;
	uint64_t max;
	const char *short_flag; /* If the flag is not the key with dashes. */
	const char *heading;	/* Of the group that it begins. */
};

/** Ends with a row that has no key. */
extern const struct setting setting_rows[];

/** NULL if there is none. */
const struct setting *setting_named(const char *key);
/** Without its leading dashes. */
const char *setting_flag(struct arena *arena, const struct setting *setting);
const char *setting_variable(struct arena *arena, const struct setting *setting);
MUST_USE struct error *setting_store(struct arena *arena, const struct setting *setting,
				     const char *text, struct settings *settings);
/** NULL if it is not set. */
const char *setting_format(struct arena *arena, const struct setting *setting,
			   const struct settings *settings);

MUST_USE struct error *settings_read_yaml(struct arena *arena, const char *path,
					  struct settings *settings);
