/* token.c: token(), whose parameters are the table's partition key. */
#include "query/functions/token.h"

#include "query/functions/family.h"
#include "row/key.h"

const struct type *
token_type(enum partitioner partitioner)
{
	static const enum type_kind kinds[] = {
		[PARTITIONER_MURMUR3] = TYPE_BIGINT,
		[PARTITIONER_RANDOM] = TYPE_VARINT,
		[PARTITIONER_BYTE_ORDERED] = TYPE_BLOB,
	};
	return type_native(kinds[partitioner]);
}

static struct error *
compute_token(const struct call *call, struct slice *result)
{
	const struct call_site *site = call->function->site;
	for (size_t i = 0; i < call->function->parameter_count; i++) {
		if (slice_is_null(call->arguments[i]))
			return NULL;
	}
	/* No row has the empty key, but it has a token: the least. */
	struct slice partition = SLICE_EMPTY;
	if (call->function->parameter_count > 1 || call->arguments[0].len > 0) {
		TRY(partition_encode(call->arena, site->partitioner, site->table, call->arguments,
				     &partition));
	} else if (site->partitioner != PARTITIONER_BYTE_ORDERED) {
		bool murmur = site->partitioner == PARTITIONER_MURMUR3;
		*result = murmur ? value_of_bigint(call->arena, INT64_MIN) : SLICE_LITERAL("\xff");
		return NULL;
	}
	*result = token_to_value(site->partitioner, call->arena,
				 partition_token(site->partitioner, partition));
	return NULL;
}

static struct error *
take_partition_key(struct function *function, const struct type *receiver)
{
	(void)receiver;
	const struct call_site *site = function->site;
	if (site->table == NULL)
		return error_invalid(
			site->arena,
			"No receiver table has been specified for function system.token");
	function->parameter_count = site->table->partition_key_count;
	const struct type **parameters =
		arena_array(site->arena, const struct type *, function->parameter_count);
	for (size_t i = 0; i < function->parameter_count; i++)
		parameters[i] = site->table->columns[i].type;
	function->parameters = parameters;
	function->result = token_type(site->partitioner);
	return NULL;
}

void
offer_token(struct overloads *overloads)
{
	static const struct function token = {"token", FUNCTION_TAKES_NULLS, 0, compute_token,
					      .specialize = take_partition_key};
	overloads_offer(overloads, &token, 1);
}
