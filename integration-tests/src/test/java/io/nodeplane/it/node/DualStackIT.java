package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.PodIP;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A node and pods with an address of each family. */
@NodeTest
class DualStackIT {
    private static final String BRISK = "periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1";

    private static final String WEB = """
            containers:
            - name: main
              command: [serve, hello]
              readinessProbe: {httpGet: {port: 8080}, %s}
              env:
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
              - {name: HOST_IPS, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}
            """.formatted(BRISK);

    /** One story, as it needs a node of its own. */
    @Test
    void podsHaveBothFamiliesAndAreServedInEach(Scenario lab) {
        LabNode node = lab.own(lab.rack().bootDualStack(lab.variant()));
        lab.cluster().join(node);
        List<String> nodeIps = node.machine().addresses();
        LabPod web = lab.pod("web", WEB);
        LabPod client = lab.pod("client", "containers: [{name: main}]");

        assertThat(lab.api().nodes().withName(node.name()).get().getStatus().getAddresses())
                .filteredOn(address -> address.getType().equals("InternalIP"))
                .extracting(NodeAddress::getAddress)
                .containsExactlyElementsOf(nodeIps);
        aPodKnowsItsAddresses(web.awaitReady(), node);
        aServiceOfEachFamilyReachesThePod(lab, client.awaitReady());
        aPodOnTheHostsNetworkIsProbedOverIpv6(lab, nodeIps);

        web.delete();
        web.awaitGone();
        eventually(
                () -> assertThat(node.containerd().podAddresses()).containsExactlyInAnyOrderElementsOf(podIps(client)));
    }

    private static void aPodKnowsItsAddresses(LabPod pod, LabNode node) {
        List<String> nodeIps = node.machine().addresses();
        List<String> ips = podIps(pod);
        assertThat(ips)
                .satisfiesExactly(
                        v4 -> assertThat(v4).startsWith("10.244."),
                        v6 -> assertThat(v6).startsWith("fd00:244:"))
                .isSubsetOf(node.containerd().podAddresses());
        assertThat(pod.status().getPodIP()).isEqualTo(ips.getFirst());
        assertThat(pod.status().getHostIP()).isEqualTo(nodeIps.getFirst());
        assertThat(pod.status().getHostIPs()).extracting(HostIP::getIp).containsExactlyElementsOf(nodeIps);
        assertThat(pod.sh("env").lines())
                .contains(
                        "POD_IP=" + ips.getFirst(),
                        "POD_IPS=" + String.join(",", ips),
                        "HOST_IP=" + nodeIps.getFirst(),
                        "HOST_IPS=" + String.join(",", nodeIps));
        assertThat(pod.sh("cat /etc/hosts").lines())
                .containsSequence(ips.getFirst() + "\tweb", ips.getLast() + "\tweb");
    }

    private static void aServiceOfEachFamilyReachesThePod(Scenario lab, LabPod client) {
        String v4 = expose(lab, "v4", "IPv4");
        String v6 = expose(lab, "v6", "IPv6");
        for (String host : List.of(v4, "[" + v6 + "]")) {
            eventually(() -> assertThat(client.sh("timeout 2 wget -qO- 'http://%s/' || echo failed".formatted(host)))
                    .as(host)
                    .isEqualTo("hello web"));
        }
    }

    /** Its server listens on the node's IPv6 address alone. */
    private static void aPodOnTheHostsNetworkIsProbedOverIpv6(Scenario lab, List<String> nodeIps) {
        LabPod pod = lab.pod("on-host", """
                hostNetwork: true
                containers:
                - name: main
                  args: ['httpd -p [%1$s]:8081 -h /www; exec idle']
                  startupProbe: {tcpSocket: {host: '%1$s', port: 8081}, periodSeconds: 1, failureThreshold: 300}
                  readinessProbe: {httpGet: {host: '%1$s', port: 8081, path: /up}, %2$s}
                """.formatted(nodeIps.getLast(), BRISK));

        pod.awaitEvent("Warning Unhealthy", "Readiness probe failed", "statuscode: 404");
        pod.sh("touch /www/up");

        assertThat(podIps(pod.awaitReady())).containsExactlyElementsOf(nodeIps);
    }

    private static String expose(Scenario lab, String name, String family) {
        lab.apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: %s}
                spec: {ipFamilies: [%s], selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
                """.formatted(name, family));
        return lab.api()
                .services()
                .inNamespace(lab.namespace())
                .withName(name)
                .get()
                .getSpec()
                .getClusterIP();
    }

    private static List<String> podIps(LabPod pod) {
        return pod.status().getPodIPs().stream().map(PodIP::getIp).toList();
    }
}
