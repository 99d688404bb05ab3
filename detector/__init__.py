"""Features to incidents.

`stage.Detector` scores each batch and hands it to that segment's `segment.Segment`, which takes it through:

    context       what is known of each flow: its shape, its device and that device's baseline
    detections    one file each, written over columns with the counters of `engine`
    incidents     what they find, grouped into cases, which are told, revised and closed

`operator_files` gives detections the lists of `intel` and the operator's other files.

Reviews are due at seconds of packet time, so nothing depends on where batches are cut.
"""
