/*
 * cassandra_yaml.h: the keys of Cassandra 4 and 5 that are no settings here. Private to settings/.
 */
#pragma once
#include "cli/settings/settings.h"

/**
 * Act on one plain value of the file. @key has those of the mappings around it, with dots. If it
 * stands for one of our settings, that key and its value are left in *@key and *@text, and
 * otherwise *@key becomes NULL. An unknown key is left as it is.
 */
MUST_USE struct error *cassandra_yaml_translate(struct arena *arena, const char **key,
						const char **text, struct settings *settings);
/** After the whole file. */
MUST_USE struct error *cassandra_yaml_check(struct arena *arena, struct settings *settings);
