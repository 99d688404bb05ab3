"""The kinds of loss that `status` knows, and this process's own count of them."""

from collections import Counter

LOSSES = {
    "kernel_drops": "the kernel dropped {:,} packets",
    "spool_drops": "a full spool dropped {:,} flows",
    "lost_logs": "{:,} files of its log were gone or damaged before their last rows were read",
    "gap": "a gap in the sequence: {:,} batches never came",
    "rejected": "{:,} messages rejected; see `redshank rejects list`",
    "expired": "{:,} messages expired; they were never read",
    "skipped": "{:,} messages could not be read, and were not forwarded",
    "unstored": "{:,} messages could not be read, and are not in the history",
    "topic_replaced": "found a topic made anew {:,} times; what the old one held unread is lost",
    "state_lost": "went on without its saved state {:,} times",
}
# For code that has no worker's counters at hand. It is added to them in the process's status.
noted_losses: Counter[str] = Counter()
