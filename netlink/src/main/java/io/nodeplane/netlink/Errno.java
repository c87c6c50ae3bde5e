package io.nodeplane.netlink;

/** The Linux error numbers that netlink families answer with. */
public final class Errno {
    static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int ESRCH = 3;
    public static final int EINTR = 4;
    public static final int EAGAIN = 11;
    public static final int EACCES = 13;
    public static final int EBUSY = 16;
    public static final int EEXIST = 17;
    public static final int ENODEV = 19;
    public static final int EINVAL = 22;
    static final int EBADMSG = 74;
    public static final int EMSGSIZE = 90;
    public static final int EPROTONOSUPPORT = 93;
    public static final int EOPNOTSUPP = 95;
    public static final int EAFNOSUPPORT = 97;
    static final int EADDRINUSE = 98;
    public static final int EADDRNOTAVAIL = 99;
    public static final int ENETUNREACH = 101;
    static final int ENOBUFS = 105;
    public static final int EHOSTUNREACH = 113;

    private Errno() {}

    static String describe(int errno) {
        String name = switch (errno) {
            case EPERM -> "operation not permitted, CAP_NET_ADMIN is needed";
            case ENOENT -> "no such entry";
            case ESRCH -> "no such object";
            case EINTR -> "interrupted";
            case EAGAIN -> "no answer in time";
            case 12 -> "out of memory";
            case EBUSY -> "in use";
            case EEXIST -> "already exists";
            case ENODEV -> "no such device";
            case EINVAL -> "invalid argument";
            case EBADMSG -> "malformed message";
            case EMSGSIZE -> "message too long";
            case EPROTONOSUPPORT -> "protocol not supported";
            case EOPNOTSUPP -> "not supported";
            case EADDRNOTAVAIL -> "no such address";
            case ENOBUFS -> "socket buffer overrun";
            default -> "kernel error";
        };
        return name + " (errno " + errno + ")";
    }
}
