/* keywords.h: words that CQL does not reserve but treats specially, for word_is_among(). */
#pragma once

#define KEYWORDS_NATIVE_TYPES                                                                      \
	"int text bigint uuid timestamp blob boolean double float timeuuid varchar ascii counter " \
	"date decimal duration inet smallint time tinyint varint"

/** They name a function only in quotes. */
#define KEYWORDS_NO_FUNCTION "cast distinct json key maxwritetime ttl writetime"

/** They name a user type only in quotes. */
#define KEYWORDS_NO_TYPE                                                                           \
	"cast count distinct json maxwritetime ttl writetime " KEYWORDS_NATIVE_TYPES

/** Kept for future native types. */
#define KEYWORDS_FUTURE_TYPES "bitstring byte complex enum interval macaddr"

/** Unlike other bare words, they may be the value of an option. */
#define KEYWORDS_UNRESERVED                                                                        \
	"access aggregate aggregates all ann as called cidrs cluster clustering compact contains " \
	"custom datacenters default exists filtering finalfunc frozen function functions group "   \
	"hashed identity initcond input internals key keys keyspaces language like list login "    \
	"map masked mbean mbeans nologin nosuperuser only options partition password per "         \
	"permission permissions replace returns role roles select_masked sfunc static storage "    \
	"stype superuser tables trigger tuple type types unmask unset user users values "          \
	"vector " KEYWORDS_NO_TYPE
