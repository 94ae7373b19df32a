/* analyzer_option.h: the index_analyzer option of a storage-attached index. */
#pragma once
#include "base/error.h"
#include "schema/index.h"

/** @text is an analyzer's name, or JSON with a tokenizer and filters. @rules starts zeroed. */
MUST_USE struct error *analyzer_option_read(struct arena *arena, const char *text,
					    struct analysis_rules *rules);
