package io.nodeplane.core.net;

public enum IpFamily {
    IPV4("IPv4", 32),
    IPV6("IPv6", 128);

    private final String label;
    private final int bits;

    IpFamily(String label, int bits) {
        this.label = label;
        this.bits = bits;
    }

    public int bits() {
        return bits;
    }

    public Cidr loopback() {
        return Cidr.parse(this == IPV4 ? "127.0.0.0/8" : "::1/128");
    }

    /** The name that Kubernetes uses. */
    @Override
    public String toString() {
        return label;
    }
}
