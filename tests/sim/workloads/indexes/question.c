#include "sim/workloads/indexes/question.h"

const char *const question_words[WORDS] = {"cat", "dog", "fish", "bird", "frog"};

enum field {
	FIELD_G,
	FIELD_P,
	FIELD_C,
	FIELD_S,
	FIELD_A,
	FIELD_B,
	FIELD_M0,
	FIELD_M1,
	FIELD_T,
	FIELD_V, /* Euclidean. */
	FIELD_W, /* By dot product, and static. */
	FIELD_COUNT,
	NO_FIELD = FIELD_COUNT,
};

enum relation {
	EQUAL,
	UNEQUAL,
	BELOW,
	UP_TO,
	ABOVE,
	FROM,
	AMONG,
	HAS_WORD,
	AND,
	OR,
};

static const char *const field_names[] = {"g",	  "p",	  "c", "s", "a", "b",
					  "m[0]", "m[1]", "t", "v", "w"};

struct condition {
	enum relation relation;
	enum field field;
	int values[2];
	VEC(struct condition) parts;
};

struct question {
	struct condition where;
	enum field order; /* FIELD_T ranks by a word. */
	bool descending;
	int word;
	int vector[DIMENSION];
	const char *vector_text;
	size_t limit;
};

typedef VEC(const struct slice *) row_list;

const char *
question_vector(struct session *session, int *elements)
{
	int range = pick_among(session->run, int, 3, VALUES, VALUES, 4000);
	for (size_t i = 0; i < DIMENSION; i++)
		elements[i] = (int)pick(session->run, range) - range / 2;
	return arena_printf(&session->arena, "[%d, %d, %d]", elements[0], elements[1], elements[2]);
}

static bool
is_nearest(const struct question *question)
{
	return question->order == FIELD_V || question->order == FIELD_W;
}

static struct condition
any_test(struct run *run, enum field field)
{
	int range = field <= FIELD_P   ? GROUPS
		    : field == FIELD_C ? PLACES
		    : field == FIELD_T ? WORDS
				       : VALUES;
	enum relation relation = field == FIELD_T ? HAS_WORD
				 : chance(run, 3)
					 ? EQUAL
					 : pick(run, field >= FIELD_M0 ? AMONG : AMONG + 1);
	return (struct condition){relation, field, {(int)pick(run, range), (int)pick(run, range)}};
}

static struct condition
any_branch(struct session *session, enum relation relation, unsigned depth)
{
	struct run *run = session->run;
	struct condition branch = {relation};
	for (int i = 0; i < 2; i++)
		vec_push(&session->arena, &branch.parts,
			 depth > 0 && chance(run, 3)
				 ? any_branch(session, AND + OR - relation, depth - 1)
				 : any_test(run, FIELD_P + pick(run, FIELD_T)));
	return branch;
}

static struct question
any_question(struct session *session)
{
	struct run *run = session->run;
	struct question question = {
		{AND}, NO_FIELD, .limit = chance(run, 3) ? 1 + pick(run, 12) : SIZE_MAX};
	bool names_partition = chance(run, 6);
	/* Without an index the partitions of an IN come in the order of their values, not tokens.
	 */
	bool names_several = names_partition && chance(run, 3);
	for (enum field field = FIELD_G; field <= FIELD_T; field++) {
		struct condition test = any_test(run, field);
		if (names_partition && field <= FIELD_P)
			test.relation = field == FIELD_G && names_several ? AMONG : EQUAL;
		else if (field == FIELD_G || !chance(run, 6))
			continue;
		vec_push(&session->arena, &question.where.parts, test);
	}
	if (chance(run, 3))
		vec_push(&session->arena, &question.where.parts, any_branch(session, OR, 2));
	if (question.where.parts.count == 0 || names_several || chance(run, 2)) {
		enum field first = names_partition ? FIELD_S : FIELD_P;
		question.order = first + pick(run, FIELD_COUNT - first);
		question.order = chance(run, 5) ? FIELD_V : question.order;
		question.vector_text = question_vector(session, question.vector);
		question.descending = question.order < FIELD_T && chance(run, 2);
		question.word = (int)pick(run, WORDS);
	}
	if (question.order == FIELD_T)
		question.limit = SIZE_MAX;
	return question;
}

static void
put_condition(struct buffer *out, const struct condition *condition)
{
	static const char *const signs[] = {"=", "!=", "<", "<=", ">", ">="};
	const char *name = field_names[condition->field];
	const int *values = condition->values;
	if (condition->relation < AMONG)
		buffer_printf(out, "%s %s %d", name, signs[condition->relation], values[0]);
	else if (condition->relation == AMONG)
		buffer_printf(out, "%s IN (%d, %d)", name, values[0], values[1]);
	else if (condition->relation == HAS_WORD)
		buffer_printf(out, "t : '%sS'", question_words[values[0]]);
	for (size_t i = 0; i < condition->parts.count; i++) {
		buffer_put_string(out, i == 0			    ? "("
				       : condition->relation == AND ? " AND "
								    : " OR ");
		put_condition(out, &condition->parts.items[i]);
		buffer_put_string(out, i + 1 == condition->parts.count ? ")" : "");
	}
}

static const char *
text_of(struct arena *arena, const char *table, const struct question *question)
{
	struct buffer text = buffer_in(arena);
	buffer_printf(&text, "SELECT " SELECTED_COLUMNS " FROM %s%s", table,
		      question->where.parts.count > 0 ? " WHERE " : "");
	put_condition(&text, &question->where);
	if (question->order == FIELD_T)
		buffer_printf(&text, " ORDER BY t BM25 OF '%s'", question_words[question->word]);
	else if (is_nearest(question))
		buffer_printf(&text, " ORDER BY %s ANN OF %s", field_names[question->order],
			      question->vector_text);
	else if (question->order != NO_FIELD)
		buffer_printf(&text, " ORDER BY %s %s", field_names[question->order],
			      question->descending ? "DESC" : "ASC");
	if (question->limit != SIZE_MAX)
		buffer_printf(&text, " LIMIT %zu", question->limit);
	return buffer_string(&text);
}

static int
number_in(struct slice value)
{
	return value.len == 4 ? (int)load_be32(value.ptr) : -1;
}

static bool
has_word(struct slice text, int word)
{
	const char *spelling = question_words[word];
	return text.len > 0 && memmem(text.ptr, text.len, spelling, strlen(spelling)) != NULL;
}

static bool
holds(const struct condition *condition, const struct slice *row)
{
	if (condition->relation >= AND) {
		size_t true_parts = 0;
		vec_for_each(part, &condition->parts)
			true_parts += holds(part, row);
		return condition->relation == OR ? true_parts > 0
						 : true_parts == condition->parts.count;
	}
	if (condition->relation == HAS_WORD)
		return has_word(row[FIELD_T], condition->values[0]);
	int own = number_in(row[condition->field]), other = condition->values[0];
	bool outcomes[] = {own == other, own != other, own<other, own <= other, own> other,
			   own >= other, own == other || own == condition->values[1]};
	return own >= 0 && outcomes[condition->relation];
}

static int64_t
sort_key(const struct question *question, const struct slice *row)
{
	struct slice value = row[question->order];
	if (!is_nearest(question))
		return number_in(value);
	int64_t distance = 0;
	for (size_t i = 0; i < DIMENSION; i++) {
		union {
			uint32_t bits;
			float number;
		} element = {load_be32(value.ptr + 4 * i)};
		int64_t own = (int64_t)element.number, other = question->vector[i];
		distance +=
			question->order == FIELD_V ? (own - other) * (own - other) : -own * other;
	}
	return distance;
}

/* A stable insertion sort, since rows that tie stay in the scan's order. */
static row_list
expected_rows(struct arena *arena, const struct question *question, const row_list *all)
{
	enum field order = question->order;
	bool sorts = order != FIELD_T && order != NO_FIELD;
	row_list rows = {0};
	vec_for_each(each, all) {
		const struct slice *row = *each;
		if (!holds(&question->where, row) || (sorts && slice_is_null(row[order])) ||
		    (order == FIELD_T && !has_word(row[order], question->word)))
			continue;
		vec_push(arena, &rows, row);
		size_t at = rows.count - 1;
		for (; sorts && at > 0; at--) {
			if ((sort_key(question, rows.items[at - 1]) > sort_key(question, row)) ==
			    question->descending)
				break;
			rows.items[at] = rows.items[at - 1];
		}
		rows.items[at] = row;
	}
	rows.count = MIN(rows.count, question->limit);
	return rows;
}

/* A page that fails is asked for again, elsewhere. False if that happens too often. */
static bool
read_pages(struct session *session, struct statement statement, row_list *rows)
{
	for (unsigned failures = 0; failures < 3;) {
		struct answer answer = session_send(session, &statement);
		if (chance(session->run, 3) || answer.outcome != OUTCOME_DONE)
			session_choose_machine(session);
		if (answer.outcome != OUTCOME_DONE) {
			failures++;
			continue;
		}
		for (size_t i = 0; i < answer.reply.row_count; i++)
			vec_push(&session->arena, rows, &answer.values[i * FIELD_COUNT]);
		statement.paging_state = answer.reply.paging_state;
		if (slice_is_null(statement.paging_state))
			return true;
		/* Small pages at first, and then the rest in few. */
		statement.page_size += statement.page_size + (int32_t)pick(session->run, 3);
	}
	return false;
}

static bool
rows_equal(const struct slice *a, const struct slice *b)
{
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (!slice_equal(a[i], b[i]))
			return false;
	return true;
}

static bool
is_among(const struct slice *row, const row_list *rows)
{
	vec_for_each(other, rows)
		if (rows_equal(row, *other))
			return true;
	return false;
}

/* The scan comes second, or its read repair would leave no replica stale. */
void
question_check(struct session *session, const char *table, enum consistency consistency,
	       bool may_lack_index)
{
	struct run *run = session->run;
	struct question question = any_question(session);
	const char *text =
		arena_printf(&session->arena, "%s%s", text_of(&session->arena, table, &question),
			     chance(run, 4) ? " ALLOW FILTERING" : "");
	const char *scan =
		arena_printf(&session->arena, "SELECT " SELECTED_COLUMNS " FROM %s", table);
	row_list found = {0}, all = {0};
	if (!read_pages(session,
			(struct statement){text, consistency, pick_among(run, int, 0, 1, 2, 7, 100),
					   .may_be_invalid = may_lack_index},
			&found) ||
	    !read_pages(session, (struct statement){scan, consistency}, &all))
		return;

	row_list expected = expected_rows(&session->arena, &question, &all);
	if (found.count != expected.count)
		fail(run, "indexes: %s gave %zu rows, and a scan has %zu", text, found.count,
		     expected.count);
	for (size_t i = 0; i < expected.count; i++) {
		const struct slice *row = expected.items[i];
		if (question.order == FIELD_T ? !is_among(row, &found)
					      : !rows_equal(row, found.items[i]))
			fail(run, "indexes: %s lacks the row (%d, %d, %d) at place %zu", text,
			     number_in(row[FIELD_G]), number_in(row[FIELD_P]),
			     number_in(row[FIELD_C]), i);
	}
	sim_tally(run->sim, expected.count == 0		 ? "checked: an indexed query without rows"
			    : question.order == NO_FIELD ? "checked: an indexed query"
			    : is_nearest(&question)	 ? "checked: an order by nearness"
							 : "checked: an order by an index");
}
