"""Whatever a user names as data, turned into labelled rows for the trainer.

`inputs.read_rows` tells the kinds of file apart. Captures go through the sensor and the extractor, as they
do in detection, and get their labels from a `label_file`.
"""
