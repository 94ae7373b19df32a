/* help.c: what each counter means. The test of /metrics fails for one that is missing. */
#include "http/metrics/metrics.h"

static const char *const helps[][2] = {
	{"batches_replayed", "Logged batches that this node finished for their coordinator."},
	{"cache_bytes", "Blocks and index pages in the cache."},
	{"cache_evictions", "Blocks and index pages that the cache gave up."},
	{"cache_hits", "Blocks that were found in the cache."},
	{"cache_misses", "Blocks that had to be read, also for compaction."},
	{"compaction_backlog_runs", "Runs of files that wait to be merged."},
	{"compaction_expired_bytes", "Files that were dropped whole, as all in them had expired."},
	{"compaction_input_bytes", "The files that compactions have read."},
	{"compactions", "Compactions that have ended."},
	{"compactions_for_reads", "Compactions begun because reads waded through dead rows."},
	{"digest_mismatches", "Reads whose replicas disagreed."},
	{"fiber_stacks", "Stacks of fibers, in use or spare."},
	{"hint_bytes", "Hints that wait for their replicas."},
	{"hints_delivered", "Hints that their replicas have taken."},
	{"hints_dropped", "Missed writes that were left to repair."},
	{"hints_stored", "Writes kept for a replica that missed them."},
	{"internode_connections_refused",
	 "Connections to the port between nodes that were refused."},
	{"internode_requests_sent", "Requests to other nodes."},
	{"internode_requests_shed", "Requests from other nodes that were refused under overload."},
	{"memory_background_bytes", "Memory of compaction, repair and streaming."},
	{"memory_cache_bytes", "Memory of the cache."},
	{"memory_connection_bytes", "Memory of connections' buffers."},
	{"memory_index_bytes", "Memory of SSTables' roots, and of building indexes."},
	{"memory_memtable_bytes", "Memory of memtables."},
	{"memory_request_bytes", "Memory of the bodies of requests."},
	{"memory_spare_bytes", "Memory of flushed memtables, kept for the next."},
	{"memory_stack_bytes", "Memory of waiting requests."},
	{"native_connections", "Open CQL connections."},
	{"native_dropped_connections",
	 "CQL connections that were closed for holding too much memory."},
	{"native_errors", "CQL requests that were answered with an error."},
	{"native_in_flight_bytes", "The size of the CQL requests under way."},
	{"native_in_flight_requests", "CQL requests under way."},
	{"native_overloads", "CQL requests that were answered with Overloaded."},
	{"native_requests", "CQL requests of every kind that were taken on."},
	{"native_unsent_bytes", "Responses that CQL clients have yet to read."},
	{"paxos_contentions", "Paxos rounds that were lost to another."},
	{"purge_confirmations", "Times that all members confirmed what may be purged."},
	{"ranges_cleaned", "Ranges that were handed over and deleted after a change of the ring."},
	{"read_repairs", "Writes by which reads mended a replica."},
	{"repair_compared_bytes", "Data that repair has compared."},
	{"repair_differing_rows", "Rows that repair found a replica to lack."},
	{"repair_ranges_healed", "Damaged ranges that were rebuilt from other replicas."},
	{"repair_rounds", "Rounds of repair."},
	{"repair_sent_bytes", "Digests and rows that repair put on the network."},
	{"request_timeouts", "Requests for which too few replicas answered in time."},
	{"request_unavailables", "Requests for which too few replicas were up."},
	{"slow_requests", "Requests that took longer than --slow-query-log-timeout."},
	{"speculative_reads", "Reads sent to a further replica because one was slow."},
	{"sstable_read_bytes", "Read from SSTables."},
	{"sstable_reads", "Reads of SSTables from the disk."},
	{"sstable_written_bytes", "Written to SSTables, by flushes and compactions."},
	{"streamed_bytes", "Data that was moved for changes of the ring."},
	{"tls_reload_failures", "Times that changed certificate files could not be used."},
	{"vectors_carried", "Vectors that kept their links through a compaction."},
	{"vectors_compared", "Distances that vector searches worked out."},
	{"vectors_linked", "Vectors that were linked into a graph."},
	{"view_rows_checked", "Rows that were compared between a view and its base."},
	{"view_rows_mended", "Rows of views that were out of step with their base."},
	{"view_rows_restamped", "Rows that were written anew so that their view's row could show."},
	{"view_update_failures", "Updates of views that failed, and will be tried again."},
	{"view_updates", "Updates that were sent to views."},
};

const char *
counter_help(const char *name)
{
	for (size_t index = 0; index < ARRAY_SIZE(helps); index++) {
		if (strcmp(helps[index][0], name) == 0)
			return helps[index][1];
	}
	return NULL;
}
