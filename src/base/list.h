/* list.h: an intrusive, circular, doubly linked list. */
#pragma once
#include "base/base.h"

/** Both the head and the link in each item. */
struct list {
	struct list *next;
	struct list *prev;
};

static inline void
list_init(struct list *head)
{
	head->next = head->prev = head;
}

static inline bool
list_is_empty(const struct list *head)
{
	return head->next == head;
}

static inline void
list_push_back(struct list *head, struct list *link)
{
	link->next = head;
	link->prev = head->prev;
	head->prev->next = link;
	head->prev = link;
}

static inline void
list_push_front(struct list *head, struct list *link)
{
	list_push_back(head->next, link);
}

/** Leaves @link as an empty list, so removing it again is harmless. */
static inline void
list_remove(struct list *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
	list_init(link);
}

/** The first item, or NULL. */
#define list_first(head, type, member)                                                             \
	(list_is_empty(head) ? NULL : container_of((head)->next, type, member))

#define list_for_each(link, head)                                                                  \
	for (struct list *link = (head)->next; link != (head); link = link->next)

/** The body may remove @link, and no other. */
#define list_for_each_safe(link, head)                                                             \
	for (struct list *link = (head)->next, *after_##link = link->next; link != (head);         \
	     link = after_##link, after_##link = link->next)
