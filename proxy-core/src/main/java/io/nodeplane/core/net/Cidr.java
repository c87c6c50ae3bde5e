package io.nodeplane.core.net;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A range of addresses. Its host bits are always zero. */
public record Cidr(IpAddress base, int prefixLength) {
    private static final Pattern SYNTAX = Pattern.compile("([^/]+)/(\\d{1,3})");

    public Cidr {
        if (prefixLength < 0 || prefixLength > base.family().bits()) {
            throw new IllegalArgumentException("/" + prefixLength + " is not a prefix length for " + base.family());
        }
        base = base.and(mask(base.family(), prefixLength));
    }

    /** Reads {@code address/length}, ignoring the white space around it. */
    public static Cidr parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        String problem = '"' + text + "\" is not a CIDR range such as 10.0.0.0/8";
        if (!parts.matches()) {
            throw new IllegalArgumentException(problem);
        }
        try {
            return new Cidr(IpAddress.parse(parts.group(1)), Integer.parseInt(parts.group(2)));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(problem, e);
        }
    }

    /** The range that holds one address. */
    public static Cidr of(IpAddress address) {
        return new Cidr(address, address.family().bits());
    }

    public IpFamily family() {
        return base.family();
    }

    public boolean isEverything() {
        return prefixLength == 0;
    }

    public boolean contains(IpAddress address) {
        return address.and(mask()).equals(base);
    }

    public IpAddress mask() {
        return mask(family(), prefixLength);
    }

    @Override
    public String toString() {
        return base + "/" + prefixLength;
    }

    private static IpAddress mask(IpFamily family, int length) {
        return family == IpFamily.IPV4
                ? new IpAddress(family, 0, leadingOnes(length) >>> 32)
                : new IpAddress(family, leadingOnes(Math.min(length, 64)), leadingOnes(length - 64));
    }

    private static long leadingOnes(int count) {
        return count <= 0 ? 0 : -1L << (64 - count);
    }
}
