"""`scan --packets`: the captures are read a second time, once the incidents are known.

`selection` says which packets are an incident's, and `export` gathers and writes them.
"""
