"""Print each incident once, when it becomes serious: python examples/consume.py [HOST:PORT]"""

import sys

import redshank

told = set()
for incident in redshank.alerts(*sys.argv[1:], from_start=True):
    if incident.severity.rank >= redshank.Severity.HIGH.rank and incident.id not in told:
        told.add(incident.id)
        culprit = incident.src_ip if incident.src_verified else "unknown"
        print(f"{incident.segment}: {incident.kind}, source {culprit}", flush=True)
