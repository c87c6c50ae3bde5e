package io.nodeplane.agent.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A program that gives registry logins.
 *
 * @param patterns the images that it is asked about
 * @param token what it is told of the pod's service account, if anything
 */
public record CredentialProvider(
        Path program,
        List<String> arguments,
        Map<String, String> environment,
        String apiVersion,
        List<String> patterns,
        Duration defaultCacheDuration,
        Optional<TokenAttributes> token) {

    /** An answer is cached for one pod's token, or else for its whole service account. */
    public record TokenAttributes(
            String audience,
            boolean cachedForEachToken,
            boolean requiresServiceAccount,
            List<String> requiredAnnotations,
            List<String> optionalAnnotations) {}
}
