/* family.h: what the files that define functions share. */
#pragma once
#include "query/functions/function.h"
#include "types/value.h"

/* Initializers for a struct function. */
#define PARAMETERS(...)                                                                            \
	.parameters = (const struct type *const[]){__VA_ARGS__},                                   \
	.parameter_count = sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *)
#define RULES(...)                                                                                 \
	.rules = (const enum parameter_rule[]){__VA_ARGS__},                                       \
	.parameter_count = sizeof((int[]){__VA_ARGS__}) / sizeof(int)

/** Whether @name, or by @flags its old form, is the one sought. */
bool overloads_seek(const struct overloads *overloads, const char *name, unsigned flags);
/** Add copies of those of @functions that have the name sought. */
void overloads_offer(struct overloads *overloads, const struct function *functions, size_t count);

/* Each offers the functions of its file. */
void offer_aggregates(struct overloads *overloads);
void offer_arithmetic(struct overloads *overloads);
void offer_blob_functions(struct overloads *overloads);
void offer_casts(struct overloads *overloads);
void offer_collection_functions(struct overloads *overloads);
void offer_json_functions(struct overloads *overloads);
void offer_masks(struct overloads *overloads);
void offer_math(struct overloads *overloads);
void offer_similarities(struct overloads *overloads);
void offer_time_functions(struct overloads *overloads);
void offer_token(struct overloads *overloads);

/** A specialize for a function whose result has the type of its first parameter. */
MUST_USE struct error *returns_first_parameter(struct function *function,
					       const struct type *receiver);
/** A specialize for a function whose result type is given. */
MUST_USE struct error *returns_as_declared(struct function *function, const struct type *receiver);

/** @cause as the protocol's function failure. NULL stays NULL. */
MUST_USE struct error *call_failure(const struct call *call, struct error *cause);

/** The evaluate that converts a timeuuid, timestamp or date to a timestamp, date or bigint. */
MUST_USE struct error *convert_instant(const struct call *call, struct slice *result);
/** A timeuuid, timestamp or date in milliseconds since 1970. */
int64_t instant_millis(const struct type *type, struct slice value);
/** As a timestamp, date or bigint. */
struct slice instant_value(struct arena *arena, const struct type *type, int64_t millis);
