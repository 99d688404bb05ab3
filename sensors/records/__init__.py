"""What sources share that bring finished flows, not packets: flow logs and flow exporters."""
