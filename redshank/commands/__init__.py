"""One module per command, named after it, with a Typer `app`. Only the command that runs is imported."""

COMMANDS = {
    "scan": "Find incidents in captures.",
    "watch": "Watch a network in one process, with no broker.",
    "flows": "Show the flows in captures, with their names and other facts.",
    "features": "Write the 42 UNSW-NB15 features of every flow in captures.",
    "detections": "List the detections with their settings and exceptions.",
    "example": "Write a small example capture.",
    "sensor": "Capture on a segment and publish its flows to Kafka.",
    "extractor": "Turn the flows topic into features.",
    "detector": "Turn the features topic into incidents.",
    "retrainer": "Retrain the model on a running system's traffic.",
    "console": "Serve the web console.",
    "models": "Sign, publish, promote and roll back models.",
    "topics": "Make or check the Kafka topics.",
    "alerts": "Read, forward, mark and suppress incidents.",
    "rejects": "List or replay the messages that could not be read.",
    "status": "Show each sensor and worker.",
    "config": "Check or show the settings.",
    "train": "Train a model bundle.",
    "evaluate": "Measure a model on labelled data.",
    "study": "Repeat the paper's whole evaluation, as one report.",
}
