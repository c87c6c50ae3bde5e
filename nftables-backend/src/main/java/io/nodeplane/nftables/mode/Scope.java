package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What tells one frontend from another: its address, protocol and port or, for a node port, only the last two. */
enum Scope {
    ADDRESS("address"),
    NODE_PORT("node-port");

    private final String label;

    Scope(String label) {
        this.label = label;
    }

    static Scope of(Frontend frontend) {
        return frontend instanceof Frontend.NodePort ? NODE_PORT : ADDRESS;
    }

    /** The words by which every set knows the frontend. */
    static int[] keyOf(Protocol protocol, Frontend frontend) {
        int[] address = of(frontend) == ADDRESS ? Words.of(frontend.at().address()) : Words.NONE;
        return Words.join(address, protocol.number(), frontend.at().port());
    }

    /** The types of a frontend's key, and then some more. */
    List<FieldType> types(IpFamily family, FieldType... more) {
        List<FieldType> types = new ArrayList<>();
        if (this == ADDRESS) {
            types.add(FieldType.addressOf(family));
        }
        Collections.addAll(types, FieldType.INET_PROTO, FieldType.INET_SERVICE);
        Collections.addAll(types, more);
        return types;
    }

    /** A packet's frontend. */
    Selector key(IpFamily family) {
        return behind(Selector.destination(family));
    }

    /** The same for a packet whose destination we may have overwritten. */
    Selector originalKey(IpFamily family) {
        return behind(Selector.originalDestination(family));
    }

    @Override
    public String toString() {
        return label;
    }

    private Selector behind(Selector address) {
        Selector port = Selector.PROTOCOL.then(Selector.DESTINATION_PORT);
        return this == ADDRESS ? address.then(port) : port;
    }
}
