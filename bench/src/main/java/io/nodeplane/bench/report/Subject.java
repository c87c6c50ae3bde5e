package io.nodeplane.bench.report;

import java.util.Locale;

/**
 * What was measured.
 *
 * @param mode a proxy mode, or {@link #NODE} for all that makes a machine a node
 * @param size Services, or for a node, pods
 */
public record Subject(boolean upstream, String mode, String tools, int size) {
    public static final String NODE = "node";

    public Subject asUpstream() {
        return new Subject(true, mode, tools, size);
    }

    public Subject at(int otherSize) {
        return new Subject(upstream, mode, tools, otherSize);
    }

    public String program() {
        return !upstream ? "nodeplane" : mode.equals(NODE) ? "kubelet and kube-proxy" : "kube-proxy";
    }

    @Override
    public String toString() {
        return switch (mode) {
            case NODE -> String.format(Locale.ROOT, "%s, %d pods", program(), size);
            case "iptables" ->
                String.format(Locale.ROOT, "%s, iptables on %s tools, %,d Services", program(), tools, size);
            default -> String.format(Locale.ROOT, "%s, %s, %,d Services", program(), mode, size);
        };
    }
}
