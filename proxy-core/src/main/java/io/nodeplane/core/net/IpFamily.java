package io.nodeplane.core.net;

public enum IpFamily {
    IPV4("IPv4", 32, 2),
    IPV6("IPv6", 128, 10);

    private final String label;
    private final int bits;
    private final byte number;

    IpFamily(String label, int bits, int number) {
        this.number = (byte) number;
        this.label = label;
        this.bits = bits;
    }

    public int bits() {
        return bits;
    }

    /** AF_INET or AF_INET6, which netfilter calls NFPROTO_IPV4 and NFPROTO_IPV6. */
    public byte number() {
        return number;
    }

    public IpAddress localhost() {
        return IpAddress.parse(this == IPV4 ? "127.0.0.1" : "::1");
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
