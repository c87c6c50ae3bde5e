package io.nodeplane.ipset;

public enum SetType {
    BITMAP_PORT("bitmap:port", "ip_set_bitmap_port"),
    HASH_IP("hash:ip", "ip_set_hash_ip"),
    HASH_IP_PORT("hash:ip,port", "ip_set_hash_ipport"),
    HASH_IP_PORT_IP("hash:ip,port,ip", "ip_set_hash_ipportip"),
    HASH_IP_PORT_NET("hash:ip,port,net", "ip_set_hash_ipportnet");

    private final String kernelName;
    private final String module;

    SetType(String kernelName, String module) {
        this.kernelName = kernelName;
        this.module = module;
    }

    public String kernelName() {
        return kernelName;
    }

    /** The kernel module that provides the type. */
    public String module() {
        return module;
    }
}
