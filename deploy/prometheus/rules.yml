groups:
  - name: redshank
    rules:
      - alert: RedshankServiceDown
        expr: up{job=~"redshank.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: RedshankServiceStalled
        expr: redshank_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no Kafka or makes no progress; its /healthz says which."
      - alert: RedshankSensorSeesNothing
        expr: redshank_sensor_idle_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets no packets; check the mirror port."
      - alert: RedshankSensorSeesOneWay
        expr: redshank_sensor_one_way_share >= 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} sees one direction only; mirror both."
      - alert: RedshankSensorDropsPackets
        expr: increase(redshank_sensor_kernel_drops_total[10m]) > 0.001 * increase(redshank_sensor_packets_total[10m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses over a packet in a thousand."
      - alert: RedshankSensorCannotDeliver
        expr: redshank_sensor_spool_bytes > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps its flows on disk; check its way to Kafka."
      - alert: RedshankSensorDropsFlows
        expr: increase(redshank_sensor_spool_drops_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The spool of {{ $labels.instance }} is full."
      - alert: RedshankSensorLostLog
        # The loss is mostly found at a start, before the first scrape, where increase() would not see it.
        expr: redshank_sensor_lost_logs_total > 0 unless redshank_sensor_lost_logs_total == redshank_sensor_lost_logs_total offset 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not read a rotated log to its end."
      - alert: RedshankWorkerBehind
        expr: redshank_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is over a minute behind; add workers."
      - alert: RedshankLagNearsRetention
        expr: redshank_lag_seconds > on (instance, job) group_left () (redshank_retention_seconds > 0) / 2
        labels: {severity: critical}
        annotations:
          summary: "Kafka will delete flows before {{ $labels.instance }} reads them."
      - alert: RedshankMessagesLost
        expr: increase(redshank_worker_events_total{event=~"rejected|expired"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found messages {{ $labels.event }}."
      - alert: RedshankDestinationFailing
        expr: redshank_forward_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Alerts do not reach {{ $labels.destination }}."
      - alert: RedshankDetectorOverloaded
        expr: redshank_student_only == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} scores with the student alone; add detectors."
      - alert: RedshankModelFellBack
        expr: increase(redshank_model_fallbacks_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gave up a candidate model."
      - alert: RedshankModelRefused
        expr: increase(redshank_model_refusals_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a model or an order."
      - alert: RedshankSegmentDrifting
        expr: redshank_drifting == 1
        labels: {severity: info}
        annotations:
          summary: "The last day of {{ $labels.segment }} was unlike its past."
