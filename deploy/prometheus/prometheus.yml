# Each role's default port on this machine. Add your other hosts, and remove the roles that you do not run.
# The rules and the dashboard need the job's name to begin with "redshank".
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: redshank
    static_configs:
      - {targets: ["127.0.0.1:19100"], labels: {role: sensor}}
      - {targets: ["127.0.0.1:19200"], labels: {role: extractor}}
      - {targets: ["127.0.0.1:19300"], labels: {role: detector}}
      - {targets: ["127.0.0.1:19400"], labels: {role: retrainer}}
      - {targets: ["127.0.0.1:19500"], labels: {role: forwarder}}
      - {targets: ["127.0.0.1:19600"], labels: {role: console}}
      - {targets: ["127.0.0.1:19800"], labels: {role: historian}}
