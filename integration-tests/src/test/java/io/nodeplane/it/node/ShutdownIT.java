package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.LabNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A shutdown through the real logind. The machine's {@code poweroff.target} only leaves a file behind. */
@NodeTest
@Tag("slow")
@Tag("cgroup2")
class ShutdownIT {
    private static final String UNITS = """
            cd /run/systemd/system
            unit() { name=$1; shift; printf '%s\\n' '[Unit]' DefaultDependencies=no "$@" >$name; }
            mkdir -p /run/dbus; mount -t tmpfs tmpfs /run/dbus
            cat >/run/dbus/bus.conf <<END
            <busconfig><type>system</type><auth>EXTERNAL</auth><listen>unix:path=/run/dbus/system_bus_socket</listen>
            <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>
            END
            unit dbus.socket '[Socket]' ListenStream=/run/dbus/system_bus_socket
            unit dbus.service Requires=dbus.socket After=dbus.socket '[Service]' "ExecStart=$(command -v dbus-daemon) --config-file=/run/dbus/bus.conf --address=systemd:"
            unit systemd-logind.service Requires=dbus.service After=dbus.service '[Service]' Type=notify "Environment=LD_LIBRARY_PATH=$(echo $LAB_SYSTEMD/usr/lib/*/systemd)" "ExecStart=$(PATH=$LAB_SYSTEMD/usr/lib/systemd:$LAB_SYSTEMD/lib/systemd command -v systemd-logind)"
            unit off.service '[Service]' 'ExecStart=/bin/touch /run/tmp/off'
            unit poweroff.target Wants=off.service AllowIsolate=yes
            systemctl daemon-reload
            systemctl start systemd-logind.service
            """;

    @Test
    void podsStopByPriorityBeforeTheMachineGoesDown(Scenario lab) {
        LabNode node = lab.own(lab.rack().bootWithSystemd(lab.variant()));
        node.machine().sh(UNITS);
        node.agent().configure("{shutdownGracePeriod: 90s, shutdownGracePeriodCriticalPods: 30s}");
        lab.cluster().join(node);
        LabPod stubborn = lab.pod(
                        "stubborn",
                        "{terminationGracePeriodSeconds: 15, containers: [{name: main, command: [sleep, '86400']}]}")
                .awaitReady();
        LabPod critical = lab.pod("critical", "{priorityClassName: system-node-critical, containers: [{name: main}]}")
                .awaitReady();
        eventually(() -> assertThat(logind(node, "call", "ListInhibitors")).contains("shutdown", "delay"));
        assertThat(logind(node, "get-property", "InhibitDelayMaxUSec")).isEqualTo("t 90000000\n");

        logind(node, "call", "PowerOff b false");

        eventually(() -> assertThat(
                        lab.cluster().condition(node, "Ready").orElseThrow().getMessage())
                .contains("node is shutting down"));
        LabPod late = lab.pod("late", "{nodeName: %s, containers: [{name: main}]}".formatted(node.name()));
        assertThat(node.machine().file("/run/tmp/off")).doesNotExist();
        assertThat(late.awaitPhase("Failed").status().getReason()).isEqualTo("NodeShutdown");
        eventually(() -> assertThat(node.machine().file("/run/tmp/off")).exists());
        assertThat(node.containerd().tasks()).isEmpty();
        assertThat(stubborn.awaitPhase("Failed").status().getReason()).isEqualTo("Terminated");
        assertThat(stubborn.condition("DisruptionTarget")).isEqualTo("True TerminationByKubelet");
        assertThat(critical.awaitPhase("Succeeded")
                        .container()
                        .getState()
                        .getTerminated()
                        .getFinishedAt())
                .isGreaterThanOrEqualTo(
                        stubborn.container().getState().getTerminated().getFinishedAt());
    }

    private static String logind(LabNode node, String verb, String member) {
        return node.machine()
                .sh("busctl %s org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager %s"
                        .formatted(verb, member));
    }
}
