/* option_numbers.h: numbers in the text of options. False unless all of the text has the form. */
#pragma once
#include "base/base.h"

/** A finite number. */
bool text_to_number(const char *text, double *value);
/** A size such as 100MiB or 1.5 GB. */
bool text_to_bytes(const char *text, double *value);
