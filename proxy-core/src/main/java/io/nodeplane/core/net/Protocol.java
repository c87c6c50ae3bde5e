package io.nodeplane.core.net;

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

    public String lowerCase() {
        return lowerCase;
    }

    /** The number in the IP header. */
    public int number() {
        return number;
    }
}
