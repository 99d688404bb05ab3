"""Print each serious incident as it opens: python examples/consume.py [HOST:PORT]"""

import sys

import redshank

for incident in redshank.alerts(*sys.argv[1:], from_start=True):
    if incident.status == "open" and incident.severity.rank >= redshank.Severity.HIGH.rank:
        culprit = incident.src_ip if incident.src_verified else "unknown"
        print(f"{incident.segment}: {incident.kind}, source {culprit}", flush=True)
