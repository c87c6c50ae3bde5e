package io.nodeplane.ipvs.mode;

import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The operator's settings for IPVS. A zero timeout keeps the kernel's.
 *
 * @param excluded ranges in which virtual servers and addresses are never taken for a proxy's leftovers
 * @param bindable ranges in which no host has an address, so that external and load balancer IPs there may be bound
 * @param drainTimeout how long a removed endpoint may keep its connections; empty for as long as they last
 */
public record IpvsSettings(
        String scheduler,
        List<Cidr> excluded,
        List<Cidr> bindable,
        boolean strictArp,
        Duration tcpTimeout,
        Duration tcpFinTimeout,
        Duration udpTimeout,
        Optional<Duration> drainTimeout,
        boolean serviceMetrics) {

    public static final IpvsSettings DEFAULTS = new IpvsSettings(
            "rr", List.of(), List.of(), false, Duration.ZERO, Duration.ZERO, Duration.ZERO, Optional.empty(), false);

    private static final Pattern RELEASE = Pattern.compile("(\\d{1,4})\\.(\\d{1,3})");

    List<Proxier.KernelSetting> kernelSettings(String kernelRelease) {
        List<Proxier.KernelSetting> wanted = new ArrayList<>(
                Stream.of("vs.conntrack", "vs.expire_nodest_conn", "vs.expire_quiescent_template", "ip_forward")
                        .map(name -> setting("net.ipv4." + name, 1))
                        .toList());
        Matcher release = RELEASE.matcher(kernelRelease);
        int version = release.lookingAt()
                ? 1000 * Integer.parseInt(release.group(1)) + Integer.parseInt(release.group(2))
                : 0;
        if (version >= 4_001 && version < 5_009) {
            // These kernels drop the first SYN when a client reuses a port, which costs it a second.
            wanted.add(setting("net.ipv4.vs.conn_reuse_mode", 0));
        }
        if (strictArp) {
            wanted.add(setting("net.ipv4.conf.all.arp_ignore", 1));
            wanted.add(setting("net.ipv4.conf.all.arp_announce", 2));
        }
        return wanted;
    }

    boolean mayBind(IpAddress address) {
        return bindable.stream().anyMatch(range -> range.contains(address));
    }

    boolean excludes(IpAddress address) {
        return excluded.stream().anyMatch(range -> range.contains(address));
    }

    private static Proxier.KernelSetting setting(String name, int value) {
        return new Proxier.KernelSetting(name, value, false);
    }
}
