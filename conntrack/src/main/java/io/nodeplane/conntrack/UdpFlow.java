package io.nodeplane.conntrack;

import java.net.InetSocketAddress;

/**
 * A UDP entry of the conntrack table.
 *
 * @param destination where the client sends
 * @param backend who answers: the destination itself unless the flow is translated
 * @param id tells this entry from a later one between the same two ends
 */
record UdpFlow(InetSocketAddress client, InetSocketAddress destination, InetSocketAddress backend, int zone, int id) {
    boolean isTranslated() {
        return !backend.equals(destination);
    }
}
