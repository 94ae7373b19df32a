/* identifier.h: the _id of a document that comes without one. */
#pragma once
#include "http/data/collections/settings.h"

struct json *identifier_new(struct arena *arena, enum id_type type);
