/* check.h: cmocka, with assertions for errors and slices. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/** Defines a test that takes no fixture. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
/** The call fails with @code and a message that holds @phrase. */
#define assert_error(call, code, phrase) check_error(call, code, phrase, __FILE__, __LINE__)
#define assert_slice_equal(a, b) check_slices(a, b, __FILE__, __LINE__)

void check_ok(const struct error *error, const char *file, int line);
void check_error(const struct error *error, enum error_code code, const char *phrase,
		 const char *file, int line);
void check_slices(struct slice a, struct slice b, const char *file, int line);
