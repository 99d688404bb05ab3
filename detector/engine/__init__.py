"""The counters that detections are made of. Each takes flows in order, and answers for each as of that flow.

So no result depends on where a batch was cut. Each keeps a row per key in a `table.Table` of a fixed size.
A counter takes each batch once.

    FadingCount     how much lately, and whether that is over a threshold
    DistinctCount   how many different things lately
    History         first seen, last seen, how often, and with which value
    Rhythm          how regular and how lasting
    Trail           the flows that led up to a finding
    Crowd           which member is unlike the others
"""
