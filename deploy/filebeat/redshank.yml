# Copy to /etc/filebeat/modules.d/. Filebeat's Suricata module maps the events to ECS.
- module: suricata
  eve:
    enabled: true
    var.paths: ["/var/log/redshank/eve.json*"]
    var.tags: ["redshank"]
