/* scanner.h: reading short texts piece by piece, with a reader. */
#pragma once
#include <ctype.h>
#include <strings.h>

#include "base/reader.h"

/** The next byte, or -1 at the end. */
static inline int
scan_peek(const struct reader *text)
{
	return text->at < text->end ? *text->at : -1;
}

/** Consume @character if it is next. */
static inline bool
scan_accept(struct reader *text, char character)
{
	bool found = scan_peek(text) == (uint8_t)character;
	text->at += found;
	return found;
}

/** Consume @character, or fail @text. */
static inline void
scan_expect(struct reader *text, char character)
{
	if (!scan_accept(text, character))
		reader_fail(text);
}

/** Consume @word, in any case, if it is next. */
static inline bool
scan_accept_word(struct reader *text, const char *word)
{
	size_t length = strlen(word);
	if (reader_left(text) < length || strncasecmp((const char *)text->at, word, length) != 0)
		return false;
	text->at += length;
	return true;
}

static inline void
scan_blanks(struct reader *text)
{
	while (isspace(scan_peek(text)))
		text->at++;
}

/** Consume an optional sign and tell whether it was a minus. */
static inline bool
scan_sign(struct reader *text)
{
	return !scan_accept(text, '+') && scan_accept(text, '-');
}

/** Consume all the digits that come next, if any. */
static inline struct slice
scan_digits(struct reader *text)
{
	const uint8_t *start = text->at;
	while (isdigit(scan_peek(text)))
		text->at++;
	return slice_of(start, (size_t)(text->at - start));
}

/** Consume @fewest to @most digits, or fail @text. A number past 64 bits gives UINT64_MAX. */
static inline uint64_t
scan_number(struct reader *text, size_t fewest, size_t most)
{
	const size_t digits_that_fit = 19;
	const uint8_t *digits = text->at;
	uint64_t number = 0;
	size_t count = 0;
	for (most = MIN(most, reader_left(text)); count < most; count++) {
		unsigned digit = digits[count] - (unsigned)'0';
		if (digit > 9)
			break;
		bool overflows = count >= digits_that_fit && number > (UINT64_MAX - digit) / 10;
		number = overflows ? UINT64_MAX : number * 10 + digit;
	}
	text->at += count;
	if (count < fewest)
		reader_fail(text);
	return number;
}

/** Whether @text is @word, in any case. */
static inline bool
text_is_word(struct slice text, const char *word)
{
	struct reader reader = reader_of(text);
	return text.len == strlen(word) && scan_accept_word(&reader, word);
}

/** Whether all of @text is an integer of 64 bits, with an optional sign. */
static inline bool
text_to_integer(struct slice text, int64_t *number)
{
	struct reader reader = reader_of(text);
	bool negative = scan_sign(&reader);
	uint64_t magnitude = scan_number(&reader, 1, SIZE_MAX);
	*number = (int64_t)(negative ? -magnitude : magnitude);
	return reader_finished(&reader) && magnitude <= (uint64_t)INT64_MAX + negative;
}
