#!/bin/sh
# usage: posts.sh [URL]
# The Data API with nothing but curl: one user's posts, newest first.
set -e
api=${1:-http://127.0.0.1:8181}/v1

post() {
	curl --silent --show-error --noproxy '*' "$api$1" -d "$2"
}

post "" '{"createKeyspace": {"name": "blog"}}'
post /blog '{"createCollection": {"name": "posts"}}'
post /blog/posts '{"deleteMany": {}}'
post /blog/posts '{"insertMany": {"documents": [
  {"userid": "2", "posttime": {"$date": 1767225600000}, "text": "First post"},
  {"userid": "3", "posttime": {"$date": 1767229200000}, "text": "Hello", "tags": ["greeting"]},
  {"userid": "2", "posttime": {"$date": 1767232800000}, "text": "Second thoughts"}]}}'
post /blog/posts '{"find": {"filter": {"userid": "2"}, "sort": {"posttime": -1}}}'
