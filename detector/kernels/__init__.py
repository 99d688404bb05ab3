"""The per-flow state machine, compiled by Numba. `observe.observe` is the way in.

Each flow is read into a VIEW (`view`), then offered to the behaviour windows (`guessing`, `floods`,
`probes` and `scans`, `arp`), the device baselines (`baselines`) and the classifier's window (`verdicts`).
The first rule that claims it writes a hit into the view, and `findings` adds it to a finding. A claimed
flow is never learnt. All state is rows of `layouts` in the hash tables of `tables`.
"""
