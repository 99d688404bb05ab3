"""The per-flow state machine, compiled by Numba. `observe.observe` is the way in.

Each flow is read into a VIEW (`view`), then offered to the behaviour windows (`guessing`; `loads` and
`floods`; `probes`, `aim` and `scans`; `arp`), the classifier's window (`verdicts`) and the device baselines
(`baselines`). `midstream` and `circumstances` know the innocent reasons for what looks like a failure.
The first rule that claims a flow writes a hit into the view, and `findings` adds it to a finding.
Only a flow that nothing claimed reaches `learning`. All state is rows of `layouts`, in `tables`.
"""
