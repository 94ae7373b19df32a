#include "support/check.h"

void
check_ok(const struct error *error, const char *file, int line)
{
	if (error == NULL)
		return;
	print_error("unexpected error %#x: %s\n", error->code, error->message);
	_fail(file, line);
}

void
check_error(const struct error *error, enum error_code code, const char *phrase, const char *file,
	    int line)
{
	if (error != NULL && error->code == code && strstr(error->message, phrase) != NULL)
		return;
	print_error("wanted error %#x with \"%s\", got %#x: %s\n", code, phrase,
		    error ? error->code : 0, error ? error->message : "success");
	_fail(file, line);
}

void
check_slices(struct slice a, struct slice b, const char *file, int line)
{
	_assert_int_equal(slice_is_null(a), slice_is_null(b), file, line);
	_assert_int_equal(a.len, b.len, file, line);
	if (a.len > 0)
		_assert_memory_equal(a.ptr, b.ptr, a.len, file, line);
}
