package io.nodeplane.agent.admission;

import io.fabric8.kubernetes.api.model.Sysctl;
import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Which kernel settings a pod may change. */
public final class Sysctls {
    private static final Pattern SAFE = Pattern.compile(
            "kernel\\.shm_rmid_forced|net\\.ipv4\\.(ip_local_port_range|ip_local_reserved_ports"
                    + "|ip_unprivileged_port_start|ping_group_range|tcp_(syncookies|fin_timeout|keepalive_(time|intvl|probes)|rmem|wmem))");
    private static final Pattern OF_IPC = Pattern.compile("kernel\\.(shm|msg|sem).*|fs\\.mqueue\\..*");

    private Sysctls() {}

    /** Converts a sysctl name to its dotted form. In the slash form, dots and slashes are swapped. */
    public static String dotted(String name) {
        return name.matches("[^.]*/.*")
                ? name.replace('.', '\0').replace('/', '.').replace('\0', '/')
                : name;
    }

    /** An allowed name may end in a star. Whatever is allowed, a pod never reaches the node's own settings. */
    public static Optional<String> objection(NodePod pod, List<String> allowedUnsafe) {
        for (Sysctl sysctl : pod.security().getSysctls()) {
            String name = dotted(sysctl.getName());
            boolean listed = allowedUnsafe.stream()
                    .map(Sysctls::dotted)
                    .anyMatch(pattern ->
                            pattern.endsWith("*") ? name.startsWith(pattern.replace("*", "")) : name.equals(pattern));
            boolean podsOwn = name.startsWith("net.")
                    ? !pod.usesHostNetwork()
                    : OF_IPC.matcher(name).matches()
                            && !Boolean.TRUE.equals(pod.spec().getHostIPC());
            if (!listed && !SAFE.matcher(name).matches()) {
                return Optional.of("forbidden sysctl: \"" + name + "\" not allowlisted");
            }
            if (!podsOwn) {
                return Optional.of("forbidden sysctl: \"" + name + "\" would change the node's own setting");
            }
        }
        return Optional.empty();
    }
}
