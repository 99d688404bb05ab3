"""What sources share that bring finished flows, not packets: Zeek logs and flow exporters."""
