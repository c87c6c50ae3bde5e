package io.nodeplane.ipset;

public enum SetType {
    BITMAP_PORT("bitmap:port", "ip_set_bitmap_port", 0),
    HASH_IP("hash:ip", "ip_set_hash_ip", 0),
    // Revision 1 of these three brought SCTP, and is the oldest that the ipset program knows.
    HASH_IP_PORT("hash:ip,port", "ip_set_hash_ipport", 1),
    HASH_IP_PORT_IP("hash:ip,port,ip", "ip_set_hash_ipportip", 1),
    HASH_IP_PORT_NET("hash:ip,port,net", "ip_set_hash_ipportnet", 1);

    private final String kernelName;
    private final String module;
    private final int leastRevision;

    SetType(String kernelName, String module, int leastRevision) {
        this.kernelName = kernelName;
        this.module = module;
        this.leastRevision = leastRevision;
    }

    public String kernelName() {
        return kernelName;
    }

    /** The kernel module that provides the type. */
    public String module() {
        return module;
    }

    /** The oldest revision that takes every {@link SetEntry} of the type. */
    int leastRevision() {
        return leastRevision;
    }
}
