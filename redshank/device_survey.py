"""Flows to a device list: the detector's context alone, with no model and no detections."""

from collections import defaultdict

import numpy as np

from detector.context.inventory import Inventory, read_inventory
from detector.context.site import Site
from detector.devices.listing import Description, describe_devices
from detector.settings import DetectorSettings
from redshank_core.addresses import Networks
from redshank_core.flows import END_OF_INPUT
from redshank_core.model.verdicts import Verdicts


class DeviceSurvey:
    def __init__(self, settings: DetectorSettings) -> None:
        inventory = read_inventory(settings.inventory) if settings.inventory else Inventory()
        self._sites: dict[str, Site] = defaultdict(lambda: Site(inventory, settings.learning_hours))

    def add(self, segment: str, home: Networks, flows: np.ndarray) -> None:
        if not len(flows):
            return
        site = self._sites[segment]
        for _ in site.read(home, flows, Verdicts.normal(len(flows))):
            site.directory.catch_up(END_OF_INPUT)

    def devices(self) -> list[tuple[str, Description]]:
        """Each with its segment."""
        return [(name, each) for name, site in self._sites.items() for each in describe_devices(site)]
