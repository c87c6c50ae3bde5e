package io.nodeplane.core.net;

import java.util.Optional;
import java.util.stream.Stream;

public enum Protocol {
    TCP("tcp", 6),
    UDP("udp", 17),
    SCTP("sctp", 132);

    private final String lowerCase;
    private final int number;

    Protocol(String lowerCase, int number) {
        this.lowerCase = lowerCase;
        this.number = number;
    }

    public static Optional<Protocol> numbered(int number) {
        return Stream.of(values()).filter(protocol -> protocol.number == number).findFirst();
    }

    public String lowerCase() {
        return lowerCase;
    }

    /** The number in the IP header. */
    public int number() {
        return number;
    }
}
