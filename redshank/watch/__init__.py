"""`redshank watch`: the whole system in one process, with no broker.

A thread does the `reading` of one of the `sources`. The `pipeline` takes its flows through the extractor and
the detector service's own stage, and the `journal` stores each revision together with the state that made it,
before it is printed. The topics are a SQLite file (`redshank_core.kafka.local`), so the console, the
forwarder's routes, feedback and model updates are the ones that run on Kafka. `reporting` keeps the statuses,
`companions` runs the console and the routes, and `run` is the loop. `migration` carries all over to Kafka.
"""
