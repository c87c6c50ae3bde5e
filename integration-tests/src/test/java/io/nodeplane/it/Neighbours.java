package io.nodeplane.it;

import io.nodeplane.lab.Scratch;
import java.nio.file.Path;

/** Rules shaped like those of Calico, Flannel and the portmap plugin. The policy among them drops the stranger. */
final class Neighbours {
    /** In the order and manner in which each program writes them. */
    private static final String RULES = """
            *filter
            :cali-INPUT - [0:0]
            :cali-FORWARD - [0:0]
            :cali-OUTPUT - [0:0]
            :FLANNEL-FWD - [0:0]
            -A cali-FORWARD -m comment --comment "cali:vjrMJCRpqwy5oRoX" -j MARK --set-xmark 0x0/0xe0000
            -A cali-FORWARD -s 192.168.50.200/32 -m comment --comment "cali:policy" -j DROP
            -A cali-INPUT -s 192.168.50.200/32 -m comment --comment "cali:policy" -j DROP
            -I INPUT -m comment --comment "cali:Cz_u1IQiXIMmKD4c" -j cali-INPUT
            -I FORWARD -m comment --comment "cali:wUHhoiAYhphO9Mso" -j cali-FORWARD
            -I OUTPUT -m comment --comment "cali:tVnHkvAo15HuiPy0" -j cali-OUTPUT
            -A FLANNEL-FWD -s 10.244.0.0/16 -m comment --comment "flanneld forward" -j ACCEPT
            -A FORWARD -m comment --comment "flanneld forward" -j FLANNEL-FWD
            COMMIT
            *nat
            :cali-PREROUTING - [0:0]
            :FLANNEL-POSTRTG - [0:0]
            :CNI-HOSTPORT-DNAT - [0:0]
            :CNI-HOSTPORT-MASQ - [0:0]
            -I PREROUTING -m comment --comment "cali:6gwbT8clXdHdC1b1" -j cali-PREROUTING
            -A PREROUTING -m addrtype --dst-type LOCAL -j CNI-HOSTPORT-DNAT
            -A CNI-HOSTPORT-DNAT -p tcp -m comment --comment "dnat name: \\"cbr0\\" id: \\"1f\\"" -m multiport --dports 81 -j KUBE-MARK-MASQ
            -A CNI-HOSTPORT-MASQ -m mark --mark 0x2000/0x2000 -j MASQUERADE
            -I POSTROUTING -m comment --comment "CNI portfwd requiring masquerade" -j CNI-HOSTPORT-MASQ
            -A FLANNEL-POSTRTG -m mark --mark 0x4000/0x4000 -m comment --comment "flanneld masq" -j RETURN
            -A POSTROUTING -m comment --comment "flanneld masq" -j FLANNEL-POSTRTG
            COMMIT
            """;

    private Neighbours() {}

    static void moveIn(Lab lab) {
        Path file = Scratch.write(Scratch.folder("neighbours").resolve("rules"), RULES);
        lab.net.node.namespace().run("sh", "-ec", "iptables-" + lab.variant.tools() + "-restore -w --noflush <" + file);
    }

    static boolean owns(String rule) {
        return rule.matches(".*(cali-|FLANNEL-|CNI-).*");
    }
}
