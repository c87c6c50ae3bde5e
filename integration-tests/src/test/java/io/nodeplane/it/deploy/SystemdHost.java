package io.nodeplane.it.deploy;

import io.nodeplane.lab.node.Machine;
import java.util.stream.Stream;

/** Makes a machine that runs a bare systemd into one where software can be installed and services started. */
final class SystemdHost {
    private SystemdHost() {}

    /** Every service then logs to {@code /var/log/units}. */
    static void prepare(Machine machine) {
        // An overlay hides the mounts below it, and systemd must not see the host's units.
        Stream.of("/etc", "/opt", "/tmp", "/usr/local/bin").forEach(machine::overlay);
        machine.sh("""
                mkdir -p /etc/systemd
                mount -t tmpfs tmpfs /etc/systemd
                mkdir -p /etc/systemd/system/service.d
                cd /etc/systemd/system
                for target in sysinit basic network-online multi-user; do
                  printf '[Unit]\\nDefaultDependencies=no\\n' >$target.target
                done
                cat >service.d/lab.conf <<END
                [Service]
                StandardOutput=append:/var/log/units
                Environment=PATH=$PATH
                END
                """);
    }
}
