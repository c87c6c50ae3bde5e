# promtool test rules deploy/alerts/rules-test.yaml
# In each test, only the instances that are expected may fire.
rule_files: [rules.yaml]
tests:
  - name: a restart is not an outage
    interval: 1m
    input_series:
      - {series: 'up{job="kube-proxy",instance="down"}', values: 1 0x10}
      - {series: 'up{job="kube-proxy",instance="restarted"}', values: 1x8 0 0 0}
      - {series: 'up{job="other",instance="other"}', values: 0x11}
    alert_rule_test:
      - alertname: NodeplaneDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: kube-proxy, instance: down}
            exp_annotations: {summary: "down does not answer, so its rules may be stale. See the pod's log."}

  - name: neither an idle node nor one that is always syncing is stuck
    interval: 1m
    input_series:
      - {series: 'kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{instance="idle",ip_family="IPv4"}', values: 0x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_timestamp_seconds{instance="idle",ip_family="IPv4"}', values: 1x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{instance="busy",ip_family="IPv4"}', values: 0+60x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_timestamp_seconds{instance="busy",ip_family="IPv4"}', values: -1+60x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{instance="hung",ip_family="IPv4"}', values: 2x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_timestamp_seconds{instance="hung",ip_family="IPv4"}', values: 1x10}
      - {series: 'kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds{instance="never",ip_family="IPv6"}', values: 0+60x10}
    alert_rule_test:
      - alertname: NodeplaneSyncStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: hung, ip_family: IPv4}
            exp_annotations: {summary: 'hung cannot write its IPv4 rules. See "sync failed" in its log.'}
          - exp_labels: {severity: critical, instance: never, ip_family: IPv6}
            exp_annotations: {summary: 'never cannot write its IPv6 rules. See "sync failed" in its log.'}

  - name: a short outage of the API server passes
    interval: 1m
    input_series:
      - {series: 'nodeplane_api_server_up{instance="cut-off"}', values: 0x10}
      - {series: 'nodeplane_api_server_up{instance="brief"}', values: 1x8 0 0}
    alert_rule_test:
      - alertname: NodeplaneApiServerUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: cut-off}
            exp_annotations: {summary: "cut-off cannot watch the API server, so it learns of no change."}

  - name: a Service that stays set aside is reported
    interval: 1m
    input_series:
      - {series: 'nodeplane_services_set_aside{instance="refusing"}', values: 2x10}
      - {series: 'nodeplane_services_set_aside{instance="fine"}', values: 0x10}
    alert_rule_test:
      - alertname: NodeplaneServiceSetAside
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: refusing}
            exp_annotations: {summary: The kernel of refusing refuses 2 Services. See the ServiceSetAside Events.}

  - name: one firewall reload is no fight
    interval: 1m
    input_series:
      - {series: 'nodeplane_repairs_total{instance="fighting"}', values: 0+1x30}
      - {series: 'nodeplane_repairs_total{instance="reloaded"}', values: 0x20 1x9}
    alert_rule_test:
      - alertname: NodeplaneRepairsOften
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: fighting}
            exp_annotations: {summary: 'Another program keeps changing the rules of fighting. See "Repaired" in its log.'}

  - name: the conntrack table is judged by its own limit
    interval: 1m
    input_series:
      - {series: 'nodeplane_conntrack_entries{instance="full"}', values: 950x10}
      - {series: 'nodeplane_conntrack_entries_limit{instance="full"}', values: 1000x10}
      - {series: 'nodeplane_conntrack_entries{instance="large"}', values: 950x10}
      - {series: 'nodeplane_conntrack_entries_limit{instance="large"}', values: 2000x10}
    alert_rule_test:
      - alertname: NodeplaneConntrackNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations: {summary: The conntrack table of full is 95% full. Raise conntrack.maxPerCore.}
