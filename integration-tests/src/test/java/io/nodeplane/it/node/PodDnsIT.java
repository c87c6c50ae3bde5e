package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Host names, hosts files and resolvers, away from their defaults. */
@NodeTest
class PodDnsIT {
    @Test
    void aLongNameIsCutAndAPodCanHaveAResolverAndHostsFileOfItsOwn(Scenario lab) {
        String fitting = "n".repeat(62);
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {hosts: 192.0.2.9 mine.test}}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: %s-and-more}
                spec:
                  dnsPolicy: None
                  dnsConfig: {nameservers: [192.0.2.53], searches: [own.test.], options: [{name: edns0}]}
                  volumes: [{name: own, configMap: {name: own}}]
                  containers: [{name: main}, {name: own, volumeMounts: [{name: own, mountPath: /etc/hosts, subPath: hosts}]}]
                """.formatted(fitting));
        LabPod pod = lab.podNamed(fitting + "-and-more").awaitReady();

        assertThat(pod.sh("hostname")).isEqualTo(fitting);
        assertThat(pod.sh("cat /etc/resolv.conf").lines())
                .containsExactlyInAnyOrder("nameserver 192.0.2.53", "search own.test.", "options edns0");
        assertThat(pod.sh("own", "cat /etc/hosts")).isEqualTo("192.0.2.9 mine.test");
    }

    @Test
    void theFullNameCanBeTheHostNameIfItFits(Scenario lab) {
        String spec = "{setHostnameAsFQDN: true, subdomain: %s, dnsPolicy: Default, containers: [{name: main}]}";
        LabPod fitting = lab.pod("short", spec.formatted("team"));
        LabPod excessive = lab.pod("long", spec.formatted("t".repeat(50)));

        assertThat(fitting.awaitReady().sh("hostname"))
                .isEqualTo("short.team." + lab.namespace() + ".svc.cluster.local");
        assertThat(fitting.sh("cat /etc/resolv.conf").lines())
                .containsExactlyInAnyOrder("nameserver " + lab.machine().gateway(), "search lab.test");
        excessive.awaitEvent("Warning FailedCreatePodSandBox", "FQDN", "too long");
        assertThat(excessive.status().getPhase()).isEqualTo("Pending");
    }

    @Test
    void aPodOnTheNodesNetworkCanUseTheClustersResolverAndAtMostThreeServers(Scenario lab) {
        LabPod pod = lab.pod("on-host", """
                hostNetwork: true
                hostname: ignored
                dnsPolicy: ClusterFirstWithHostNet
                dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3], options: [{name: ndots, value: '2'}]}
                hostAliases: [{ip: 192.0.2.7, hostnames: [one.test]}]
                containers: [{name: main}]
                """).awaitReady();

        assertThat(pod.sh("hostname")).isEqualTo(lab.machine().sh("hostname").strip());
        assertThat(pod.sh("grep -v ^search /etc/resolv.conf").lines())
                .containsExactly(
                        "nameserver 10.96.0.10", "nameserver 192.0.2.1", "nameserver 192.0.2.2", "options ndots:2");
        assertThat(pod.sh("cat /etc/hosts"))
                .contains(lab.machine().sh("cat /etc/hosts").strip())
                .endsWith("192.0.2.7\tone.test");
        pod.awaitEvent("Warning DNSConfigForming");
    }
}
