package io.nodeplane.agent.spec;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An image reference, with the parts that a short one leaves out.
 *
 * @param repository with its registry in front
 * @param version a tag with its colon, a digest with its at sign, or both
 */
public record ImageName(String repository, String version) {
    private static final String DEFAULT_REGISTRY = "docker.io";

    private static final int LONGEST = 1024;
    private static final Pattern REFERENCE =
            Pattern.compile("(?:(?<registry>localhost|[\\w-]+[.:][\\w.:-]+|\\[[\\da-fA-F:]+](?::\\d+)?)/)?"
                    + "(?<path>[a-z\\d]+(?:(?:[._/]|__|-+)[a-z\\d]+)*)"
                    + "(?<version>(?::\\w[\\w.-]{0,127})?(?:@[a-z\\d]+:[\\da-f]{32,})?)");

    public static Optional<ImageName> parse(String text) {
        Matcher parts = REFERENCE.matcher(text.length() > LONGEST ? "" : text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        String registry = requireNonNullElse(parts.group("registry"), DEFAULT_REGISTRY)
                .replaceFirst("^index\\.(?=docker\\.io$)", "");
        String path = requireNonNull(parts.group("path"));
        String version = requireNonNull(parts.group("version"));
        boolean official = registry.equals(DEFAULT_REGISTRY) && !path.contains("/");
        return Optional.of(new ImageName(
                        registry + (official ? "/library/" : "/") + path, version.isEmpty() ? ":latest" : version))
                .filter(name -> name.toString().length() <= LONGEST);
    }

    /**
     * Adds the default tag if there is none, and changes nothing else. The runtime may have its own idea of which
     * registry a short name means.
     */
    public static String withDefaultTag(String written) {
        return written.substring(written.lastIndexOf('/') + 1).contains(":") ? written : written + ":latest";
    }

    public String registry() {
        return repository.substring(0, repository.indexOf('/'));
    }

    public boolean isLatest() {
        return version.equals(":latest") || version.startsWith(":latest@");
    }

    @Override
    public String toString() {
        return repository + version;
    }
}
