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

    /** The tools of kube-proxy's nftables mode on nft 1.1. */
    public static final String NEWER_NFT = "nft 1.1";

    /** In place of tools: nftables mode, fed by a stand-in API server. */
    public static final String STAND_IN = "stand-in";

    public Subject asUpstream() {
        return new Subject(true, mode, tools, size);
    }

    public Subject at(int otherSize) {
        return new Subject(upstream, mode, tools, otherSize);
    }

    public String program() {
        return !upstream ? "nodeplane" : mode.equals(NODE) ? "kubelet and kube-proxy" : "kube-proxy";
    }

    String withoutSize() {
        return program()
                + switch (mode) {
                    case NODE -> "";
                    case "iptables" -> ", iptables on " + tools + " tools";
                    default ->
                        ", " + mode + (tools.equals(NEWER_NFT) || tools.equals(STAND_IN) ? " with " + tools : "");
                };
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%s, %,d %s", withoutSize(), size, mode.equals(NODE) ? "pods" : "Services");
    }
}
