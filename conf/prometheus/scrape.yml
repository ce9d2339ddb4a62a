# A whole configuration for Prometheus, or lines to add to yours. See cgwarden-monitoring(7).

global:
  # jobstats samples a job's GPUs at this interval.
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard know the agents by this name.
  - job_name: cgwarden
    # The SAMPLING_PERIOD of jobstats.
    scrape_interval: 30s
    static_configs:
      # Each node's metrics.listen. jobstats shows what comes before the colon as the node's name.
      - targets: ["node1:9306", "node2:9306"]
        labels:
          # Slurm's ClusterName. jobstats finds nothing without it.
          cluster: mycluster
