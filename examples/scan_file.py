"""Print the incidents in captures, with the filter that shows each: python examples/scan_file.py FILE..."""

import sys

import redshank

for incident in redshank.scan(*sys.argv[1:]):
    print(f"{incident.severity}: {incident.summary}")
    print(f"  in Wireshark: {incident.evidence.wireshark_filter}")
