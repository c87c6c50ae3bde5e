package io.nodeplane.it;

import io.nodeplane.lab.Variant;
import java.util.ArrayList;
import java.util.List;

/** What other programs do to a node's rules. */
final class Damage {
    private Damage() {}

    /** The shell commands that each wipe out a whole kind of the variant's state. */
    static List<String> flushes(Variant variant) {
        String iptables = "iptables-" + variant.tools() + " -w";
        List<String> flushes = new ArrayList<>(List.of(
                iptables + " -F",
                iptables + " -t nat -F",
                "printf '*nat\\nCOMMIT\\n' | iptables-" + variant.tools() + "-restore -w"));
        if (variant.tools().equals("nft")) {
            flushes.add("nft flush ruleset");
        }
        if (variant.ipvs()) {
            flushes.addAll(List.of(
                    "ipvsadm -C",
                    "ipset flush KUBE-CLUSTER-IP",
                    "ip link delete kube-ipvs0",
                    "ip -4 address flush dev kube-ipvs0"));
        }
        return flushes;
    }
}
