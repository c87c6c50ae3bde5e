package io.nodeplane.iptables.rule;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;

/** What a rule does with a packet that matches. */
public final class Target {
    public static final Target ACCEPT = new Target("ACCEPT");
    public static final Target DROP = new Target("DROP");
    public static final Target RETURN = new Target("RETURN");

    /** Fully random ports keep two flows that start at the same moment from picking the same one. */
    public static final Target MASQUERADE = new Target("MASQUERADE --random-fully");

    final String text;

    private Target(String text) {
        this.text = text;
    }

    public static Target jump(String chain) {
        return new Target(chain);
    }

    public static Target reject(IpFamily family) {
        return new Target("REJECT --reject-with " + (family == IpFamily.IPV4 ? "icmp" : "icmp6") + "-port-unreachable");
    }

    public static Target dnat(IpPort to) {
        return new Target("DNAT --to-destination " + to);
    }

    /** Keeps the port, and so needs no protocol in its rule. */
    public static Target dnat(IpAddress to) {
        return new Target("DNAT --to-destination " + to);
    }

    /** Gives the destination the range's prefix, and keeps the rest of its bits and the port. */
    public static Target netmap(Cidr to) {
        return new Target("NETMAP --to " + to);
    }

    /** Leaves the other bits, which belong to other programs, alone. */
    public static Target setMark(int mark) {
        return new Target("MARK --set-xmark 0x%x/0x%x".formatted(mark, mark));
    }

    public static Target flipMark(int mark) {
        return new Target("MARK --set-xmark 0x%x/0x0".formatted(mark));
    }
}
