package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpFamily;

final class AddressFamily {
    private static final byte AF_INET = 2;
    private static final byte AF_INET6 = 10;

    private AddressFamily() {}

    static byte of(IpFamily family) {
        return family == IpFamily.IPV4 ? AF_INET : AF_INET6;
    }
}
