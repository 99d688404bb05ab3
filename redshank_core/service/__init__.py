"""What every long-running service has: structured `logs`, `health`, a `monitor` that serves health and
Prometheus metrics, and a `stop` signal. `running.run_service` sets all of them up.
"""
