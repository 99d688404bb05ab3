# promtool test rules deploy/prometheus/rules.test.yml
# Each rule must fire for the instance `bad`, and not for `good`.
rule_files: [rules.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="good",job="redshank"}', values: 1x30}
      - {series: 'up{instance="bad",job="redshank"}', values: 0x30}
    alert_rule_test:
      - alertname: RedshankServiceDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, job: redshank, severity: critical}
            exp_annotations: {summary: "bad does not answer."}
  - interval: 1m
    input_series:
      - {series: 'redshank_healthy{instance="good"}', values: 1x30}
      - {series: 'redshank_healthy{instance="bad"}', values: 0x30}
    alert_rule_test:
      - alertname: RedshankServiceStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad has no Kafka or makes no progress; its /healthz says which."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_idle_seconds{instance="good"}', values: 20x30}
      - {series: 'redshank_sensor_idle_seconds{instance="bad"}', values: 0+60x30}
    alert_rule_test:
      - alertname: RedshankSensorSeesNothing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad gets no packets; check the mirror port."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_one_way_share{instance="good"}', values: 0.1x30}
      - {series: 'redshank_sensor_one_way_share{instance="bad"}', values: 0.9x30}
    alert_rule_test:
      - alertname: RedshankSensorSeesOneWay
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad sees one direction only; mirror both."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_kernel_drops_total{instance="good"}', values: 0+1x30}
      - {series: 'redshank_sensor_kernel_drops_total{instance="bad"}', values: 0+500x30}
      - {series: 'redshank_sensor_packets_total{instance="good"}', values: 0+10000x30}
      - {series: 'redshank_sensor_packets_total{instance="bad"}', values: 0+10000x30}
    alert_rule_test:
      - alertname: RedshankSensorDropsPackets
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad loses over a packet in a thousand."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_spool_bytes{instance="good"}', values: 0x25 900x5}
      - {series: 'redshank_sensor_spool_bytes{instance="bad"}', values: 0+900x30}
    alert_rule_test:
      - alertname: RedshankSensorCannotDeliver
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad keeps its flows on disk; check its way to Kafka."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_spool_drops_total{instance="good"}', values: 7x30}
      - {series: 'redshank_sensor_spool_drops_total{instance="bad"}', values: 0+9x30}
    alert_rule_test:
      - alertname: RedshankSensorDropsFlows
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "The spool of bad is full."}
  - interval: 1m
    input_series:
      - {series: 'redshank_sensor_lost_logs_total{instance="good"}', values: 1x40}
      - {series: 'redshank_sensor_lost_logs_total{instance="bad"}', values: _x30 1x10}
    alert_rule_test:
      - alertname: RedshankSensorLostLog
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad could not read a rotated log to its end."}
  - interval: 1m
    input_series:
      - {series: 'redshank_lag_seconds{instance="good"}', values: 2x27 90x3}
      - {series: 'redshank_lag_seconds{instance="bad"}', values: 90x30}
    alert_rule_test:
      - alertname: RedshankWorkerBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad is over a minute behind; add workers."}
  - interval: 1m
    input_series:
      - {series: 'redshank_lag_seconds{instance="good"}', values: 50x30}
      - {series: 'redshank_lag_seconds{instance="bad"}', values: 50x30}
      - {series: 'redshank_retention_seconds{instance="good"}', values: 0x30}
      - {series: 'redshank_retention_seconds{instance="bad"}', values: 80x30}
    alert_rule_test:
      - alertname: RedshankLagNearsRetention
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "Kafka will delete flows before bad reads them."}
  - interval: 1m
    input_series:
      - {series: 'redshank_worker_events_total{instance="good",event="rejected"}', values: 3x30}
      - {series: 'redshank_worker_events_total{instance="bad",event="rejected"}', values: 0+1x30}
    alert_rule_test:
      - alertname: RedshankMessagesLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, event: rejected, severity: warning}
            exp_annotations: {summary: "bad found messages rejected."}
  - interval: 1m
    input_series:
      - {series: 'redshank_forward_failing{instance="good",destination="siem"}', values: 0x28 1x2}
      - {series: 'redshank_forward_failing{instance="bad",destination="siem"}', values: 1x30}
    alert_rule_test:
      - alertname: RedshankDestinationFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, destination: siem, severity: critical}
            exp_annotations: {summary: "Alerts do not reach siem."}
  - interval: 1m
    input_series:
      - {series: 'redshank_student_only{instance="good"}', values: 0x30}
      - {series: 'redshank_student_only{instance="bad"}', values: 1x30}
    alert_rule_test:
      - alertname: RedshankDetectorOverloaded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad scores with the student alone; add detectors."}
  - interval: 1m
    input_series:
      - {series: 'redshank_model_fallbacks_total{instance="good"}', values: 0x30}
      - {series: 'redshank_model_fallbacks_total{instance="bad"}', values: 0x20 1x10}
    alert_rule_test:
      - alertname: RedshankModelFellBack
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad gave up a candidate model."}
  - interval: 1m
    input_series:
      - {series: 'redshank_model_refusals_total{instance="good"}', values: 0x30}
      - {series: 'redshank_model_refusals_total{instance="bad"}', values: 0x20 1x10}
    alert_rule_test:
      - alertname: RedshankModelRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad refused a model or an order."}
  - interval: 1m
    input_series:
      - {series: 'redshank_drifting{instance="good",segment="hall"}', values: 0x30}
      - {series: 'redshank_drifting{instance="bad",segment="hall"}', values: 1x30}
    alert_rule_test:
      - alertname: RedshankSegmentDrifting
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, segment: hall, severity: info}
            exp_annotations: {summary: "The last day of hall was unlike its past."}
