import numpy as np

from redshank_core.addresses import parse_address
from redshank_core.features import COLUMN
from redshank_core.flows import SECOND
from redshank_core.vocabulary import Proto
from tests.redshank_core.feedback.builders import NIGHT
from trainer.service.reservoir import SAMPLE

HOUR, START = 3600, int(NIGHT.timestamp())


def samples(seconds, device="10.0.0.1", port=443, values=None, **fields):
    """Rows of the reservoir, at these seconds after START."""
    rows = np.zeros(len(seconds), SAMPLE)
    rows["segment"], rows["dport"], rows["contents"] = "hall", port, np.nan
    rows["start"] = rows["end"] = (START + np.array(seconds, int)) * SECOND
    rows["src_hi"], rows["src_lo"] = parse_address(device)
    rows["values"] = 1 if values is None else values
    rows["values"][:, COLUMN["proto"]] = Proto.TCP
    for name, value in fields.items():
        rows[name] = value
    return rows
