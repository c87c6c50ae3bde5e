package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.Machine;
import org.junit.jupiter.api.Test;

/** What a container sees. */
@NodeTest
class EnvironmentIT {
    @Test
    void variablesComeFromEverySource(Scenario lab) {
        String service = lab.expose("my-db");
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {COLOUR: red, SIZE: big}}
                ---
                {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {KEY: hush}}
                """);
        // The node may hear of the pod before the Service, so the init container fails until it has both.
        LabPod pod = lab.pod("reader", """
                initContainers: [{name: linked, args: ['test -n "$MY_DB_SERVICE_HOST"']}]
                containers:
                - name: main
                  command: [sh, -c, 'echo "$0" >/tmp/argument; exec idle', $(SIZE) $(UNKNOWN) $$(SIZE)]
                  workingDir: /www
                  resources: {requests: {cpu: 10m}, limits: {memory: 64Mi}}
                  envFrom:
                  - configMapRef: {name: settings}
                  - {secretRef: {name: keys}, prefix: SECRET_}
                  - configMapRef: {name: absent, optional: true}
                  env:
                  - {name: COLOUR, value: blue}
                  - {name: PHRASE, value: $(SIZE) and $(COLOUR) $(LATER)}
                  - {name: LATER, valueFrom: {configMapKeyRef: {name: settings, key: COLOUR}}}
                  - {name: ONE_KEY, valueFrom: {secretKeyRef: {name: keys, key: KEY}}}
                  - {name: NO_KEY, valueFrom: {secretKeyRef: {name: keys, key: absent, optional: true}}}
                  - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                  - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
                  - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
                  - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
                  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                  - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
                  - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
                  - {name: CPU, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
                """).awaitReady();

        assertThat(pod.sh("env").lines())
                .contains(
                        "COLOUR=blue",
                        "SIZE=big",
                        "SECRET_KEY=hush",
                        "PHRASE=big and blue $(LATER)",
                        "LATER=red",
                        "ONE_KEY=hush")
                .contains(
                        "POD=reader",
                        "POD_UID=" + pod.uid(),
                        "APP=reader",
                        "NODE=" + lab.node().name())
                .contains(
                        "POD_IP=" + pod.status().getPodIP(),
                        "HOST_IP=" + lab.machine().address())
                .contains("MEMORY=64", "CPU=1", "PWD=/www", "HOSTNAME=reader")
                .contains("KUBERNETES_SERVICE_HOST=10.96.0.1", "KUBERNETES_SERVICE_PORT=443")
                .contains("MY_DB_SERVICE_HOST=" + service, "MY_DB_SERVICE_PORT=80", "MY_DB_SERVICE_PORT_HTTP=80")
                .contains(
                        "MY_DB_PORT=tcp://" + service + ":80",
                        "MY_DB_PORT_80_TCP_ADDR=" + service,
                        "MY_DB_PORT_80_TCP_PROTO=tcp")
                .noneMatch(line -> line.startsWith("NO_KEY="));
        assertThat(pod.awaitFile("/tmp/argument")).isEqualTo("big $(UNKNOWN) $(SIZE)");
    }

    @Test
    void namesAndResolversFollowTheSpec(Scenario lab) {
        lab.expose("unlinked");
        LabPod pod = lab.pod("named", """
                hostname: alpha
                subdomain: team
                enableServiceLinks: false
                hostAliases: [{ip: 192.0.2.7, hostnames: [one.test, two.test]}]
                dnsConfig: {nameservers: [192.0.2.53], searches: [extra.test], options: [{name: timeout, value: '1'}]}
                containers: [{name: main}]
                """).awaitReady();
        String domain = lab.namespace() + ".svc.cluster.local";

        assertThat(pod.sh("hostname")).isEqualTo("alpha");
        assertThat(pod.sh("cat /etc/hosts").lines())
                .startsWith("# Kubernetes-managed hosts file.")
                .contains(
                        "127.0.0.1\tlocalhost",
                        pod.status().getPodIP() + "\talpha.team." + domain + "\talpha",
                        "192.0.2.7\tone.test\ttwo.test");
        assertThat(pod.sh("cat /etc/resolv.conf").lines())
                .containsSubsequence("nameserver 10.96.0.10", "nameserver 192.0.2.53")
                .contains("search " + domain + " svc.cluster.local cluster.local lab.test extra.test")
                .anySatisfy(line -> assertThat(line).startsWith("options").contains("ndots:5", "timeout:1"));
        assertThat(pod.sh("env")).contains("KUBERNETES_SERVICE_HOST").doesNotContain("UNLINKED");
    }

    @Test
    void hostNetworkAndHostPortsAnswerAtTheNodesAddress(Scenario lab) {
        Machine machine = lab.machine();
        LabPod onHost = lab.pod("on-host", """
                hostNetwork: true
                hostPID: true
                containers: [{name: main, command: [serve, direct], env: [{name: PORT, value: '31002'}]}]
                """);
        lab.pod(
                "mapped",
                "containers: [{name: main, command: [serve, via], ports: [{containerPort: 8080, hostPort: 31003}]}]");

        eventually(() -> assertThat(machine.get(machine.address(), 31002, "/").body())
                .isEqualTo("direct " + machine.name() + "\n"));
        eventually(() ->
                assertThat(machine.get(machine.address(), 31003, "/").body()).isEqualTo("via mapped\n"));
        assertThat(onHost.awaitReady().status().getPodIP()).isEqualTo(machine.address());
        assertThat(onHost.sh("cat /etc/resolv.conf").lines())
                .containsExactlyInAnyOrder("nameserver " + machine.gateway(), "search lab.test");
        assertThat(onHost.sh("ps")).contains("containerd --config");
    }

    @Test
    void theSecurityContextIsEnforced(Scenario lab) {
        LabPod pod = lab.pod("guarded", """
                securityContext:
                  runAsUser: 1000
                  runAsGroup: 2000
                  supplementalGroups: [3000]
                  sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: '77'}]
                containers:
                - name: main
                  securityContext:
                    readOnlyRootFilesystem: true
                    allowPrivilegeEscalation: false
                    capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
                    seccompProfile: {type: RuntimeDefault}
                - {name: root, securityContext: {runAsUser: 0}}
                """).awaitReady();
        LabPod refused = lab.pod("not-root", "containers: [{name: main, securityContext: {runAsNonRoot: true}}]");

        assertThat(pod.sh("id -u; id -g; id -G").lines()).containsExactly("1000", "2000", "2000 3000");
        assertThat(pod.sh("cat /proc/1/status").lines())
                .contains("CapBnd:\t0000000000000400", "NoNewPrivs:\t1", "Seccomp:\t2");
        assertThat(pod.sh("touch /tmp/file 2>&1 || true")).contains("Read-only file system");
        assertThat(pod.sh("cat /proc/sys/net/ipv4/ip_unprivileged_port_start")).isEqualTo("77");
        assertThat(pod.sh("root", "cat /proc/1/status").lines())
                .contains("Uid:\t0\t0\t0\t0", "NoNewPrivs:\t0", "Seccomp:\t0");
        assertThat(pod.sh("root", "ps -o user | sort -u").lines())
                .as("users of visible processes")
                .doesNotContain("1000");
        assertThat(pod.sh("root", "cat /proc/mounts")).contains("proc /proc/sys proc ro", " /proc/keys ");
        refused.awaitWaiting("main", "CreateContainerConfigError", "runAsNonRoot");
    }

    @Test
    void containersCanShareProcessesAndBePrivileged(Scenario lab) {
        LabPod pod = lab.pod("open", """
                shareProcessNamespace: true
                containers:
                - {name: main, securityContext: {privileged: true}}
                - {name: other, args: [exec sleep 4321]}
                """).awaitReady();

        eventually(() -> assertThat(pod.sh("ps")).contains("sleep 4321"));
        assertThat(pod.sh("mount -t tmpfs scratch /www; cat /proc/mounts"))
                .contains("scratch /www")
                .doesNotContain("/proc/keys");
    }

    @Test
    void logsLieWhereShippersLookForThem(Scenario lab) {
        LabPod pod = lab.pod("shipped", "containers: [{name: main, args: [echo cargo; exec idle]}]")
                .awaitReady();
        String link = "/var/log/containers/shipped_%s_main-%s.log".formatted(lab.namespace(), pod.containerId());
        String file = "/var/log/pods/%s_shipped_%s/main/0.log".formatted(lab.namespace(), pod.uid());

        eventually(() -> assertThat(
                        lab.machine().sh("readlink " + link + " || true").strip())
                .isEqualTo(file));
        eventually(() -> assertThat(lab.machine().file(file)).content().endsWith(" stdout F cargo\n"));
    }
}
