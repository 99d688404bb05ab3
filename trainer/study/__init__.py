"""The paper's whole evaluation, beside its `claims`.

`plan` lists the trainings. `runs` does each once and keeps its answers on the test rows, which is what lets
a study resume; `baseline` does so for LightGBM, and `parallel` does several at once. `figures` computes
everything from those answers, and `report` lays it out with the `charts`.
"""
