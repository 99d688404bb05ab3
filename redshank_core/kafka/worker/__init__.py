"""Running a stateful stage over a topic's partitions, so that a crash or a rebalance changes no result.

All rests on one rule: what a `stage` puts out depends only on its saved state and the messages that follow,
never on a clock or on chance. So whoever takes over a `partition` restores its last checkpoint and repeats
the work, and the repeated messages are the same, with the same numbers. Whatever else must affect results
is a *change*, which is saved in a checkpoint before it is applied.

The `ledger`, partition 0 of the state topic, puts everything that workers must agree on in one order: who
owns a partition, its checkpoint, and which partition holds a segment. The `checkpoint_store` keeps the
snapshots. `worker.Worker` is what a consumer drives: Faust in the extractor, `group.consume` elsewhere.
"""
