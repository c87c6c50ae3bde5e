# Prometheus alert rules. They expect port 10249 of each node to be scraped as the job "kube-proxy".
groups:
  - name: nodeplane
    rules:
      - alert: NodeplaneDown
        expr: up{job="kube-proxy"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its rules may be stale. See the pod's log."

      # The second series is absent until a first sync succeeds.
      - alert: NodeplaneSyncStuck
        expr: |
          kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds
            unless kubeproxy_sync_proxy_rules_last_timestamp_seconds >= kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds
            unless time() - kubeproxy_sync_proxy_rules_last_timestamp_seconds < 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its {{ $labels.ip_family }} rules. See \"sync failed\" in its log."

      - alert: NodeplaneApiServerUnreachable
        expr: nodeplane_api_server_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot watch the API server, so it learns of no change."

      - alert: NodeplaneServiceSetAside
        expr: nodeplane_services_set_aside > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The kernel of {{ $labels.instance }} refuses {{ $value }} Services. See the ServiceSetAside Events."

      - alert: NodeplaneRepairsOften
        expr: increase(nodeplane_repairs_total[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Another program keeps changing the rules of {{ $labels.instance }}. See \"Repaired\" in its log."

      - alert: NodeplaneConntrackNearlyFull
        expr: nodeplane_conntrack_entries / nodeplane_conntrack_entries_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The conntrack table of {{ $labels.instance }} is {{ $value | humanizePercentage }} full. Raise conntrack.maxPerCore."
