"""One module per command, named after it, with a Typer `app`. Only the command that runs is imported."""

COMMANDS = {
    "scan": "Find incidents in captures.",
    "features": "Write the 42 UNSW-NB15 features of every flow in captures.",
    "example": "Write a small example capture.",
    "train": "Train a model bundle.",
    "evaluate": "Measure a model on labelled data.",
    "study": "Repeat the paper's whole evaluation, as one report.",
}
