package io.nodeplane.cri.probe;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where an HTTP probe or hook goes. Java's URI alone would refuse host names and paths that Go takes.
 *
 * @param target the path and the query, escaped
 */
record ProbeUrl(boolean secure, String host, int port, String target) {
    private static final Pattern UNSAFE = Pattern.compile("[^\\w\\-.~:/?@!$&'()*+,;=%]|%(?!\\p{XDigit}{2})");
    private static final Pattern ORIGIN = Pattern.compile("(?:([a-zA-Z][a-zA-Z\\d+.-]*):)?//([^/?#]+)");
    private static final Pattern AUTHORITY = Pattern.compile("(?:.*@)?(?:\\[(.+)]|([^:]+))(?::(\\d{0,5}))?");

    /** As in the kubelet, a scheme or host inside the path is ignored. */
    static ProbeUrl of(HTTPGetAction action, InetSocketAddress address) {
        String path = requireNonNullElse(action.getPath(), "");
        Matcher origin = ORIGIN.matcher(path);
        return new ProbeUrl(
                "HTTPS".equals(action.getScheme()),
                address.getHostString(),
                address.getPort(),
                rooted(escape(origin.lookingAt() ? path.substring(origin.end()) : path)));
    }

    /** Where a redirect leads. Throws {@link IllegalArgumentException} if that is no URL. */
    ProbeUrl resolve(String location) {
        Matcher origin = ORIGIN.matcher(location);
        if (!origin.lookingAt()) {
            URI next = URI.create("http://host" + target).resolve(escape(location));
            String query = next.getRawQuery() == null ? "" : "?" + next.getRawQuery();
            String path = location.startsWith("?") ? target.replaceFirst("\\?.*", "") : next.getRawPath();
            return new ProbeUrl(secure, host, port, withoutDots(rooted(requireNonNullElse(path, "") + query)));
        }
        Matcher authority = AUTHORITY.matcher(origin.group(2));
        if (!authority.matches()) {
            throw new IllegalArgumentException("the redirect to " + location + " names no host");
        }
        boolean tls = origin.group(1) == null ? secure : origin.group(1).equalsIgnoreCase("https");
        return new ProbeUrl(
                tls,
                requireNonNullElse(authority.group(1), authority.group(2)),
                Integer.parseInt(or(authority.group(3), tls ? "443" : "80")),
                withoutDots(rooted(escape(location.substring(origin.end())))));
    }

    static boolean namesAHost(String location) {
        return ORIGIN.matcher(location).lookingAt();
    }

    ProbeUrl withoutTls() {
        return new ProbeUrl(false, host, port, target);
    }

    String authority() {
        return NetUtil.toSocketAddressString(host, port);
    }

    @Override
    public String toString() {
        return (secure ? "https://" : "http://") + authority() + target;
    }

    private static String rooted(String target) {
        return target.startsWith("/") ? target : "/" + target;
    }

    /**
     * Removes dot segments by RFC 3986. {@link URI#normalize} would keep a {@code ..} at the root, and merge slashes.
     */
    private static String withoutDots(String target) {
        String path = target.split("\\?", 2)[0];
        Deque<String> kept = new ArrayDeque<>();
        for (String segment :
                path.substring(1).replaceFirst("(^|/)\\.\\.?$", "$0/").split("/", -1)) {
            switch (segment) {
                case "." -> {}
                case ".." -> kept.pollLast();
                default -> kept.add(segment);
            }
        }
        return "/" + String.join("/", kept) + target.substring(path.length());
    }

    /** Drops the fragment, and leaves what is escaped already as it is. */
    private static String escape(String reference) {
        HexFormat percent = HexFormat.of().withPrefix("%").withUpperCase();
        return UNSAFE.matcher(reference.split("#", 2)[0])
                .replaceAll(found -> percent.formatHex(found.group().getBytes(UTF_8)));
    }
}
