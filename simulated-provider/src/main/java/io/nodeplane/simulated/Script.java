package io.nodeplane.simulated;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.provider.ProviderException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What a pod's annotations say that it does. Its state follows from its age, so a restart of the agent loses nothing.
 *
 * @param runFor empty if its containers never end by themselves
 * @param restarts whether its restart policy starts them again after that exit code
 */
record Script(Duration startDelay, Optional<Duration> runFor, int exitCode, boolean ready, boolean restarts) {
    static final String PREFIX = "simulated.nodeplane.io/";

    /** The pause before a container that has ended starts again. */
    private static final Duration BACK_OFF = Duration.ofSeconds(10);

    private static final Pattern TERM = Pattern.compile("(\\d{1,6})(ms|s|m|h)");
    private static final Pattern TERMS = Pattern.compile("(" + TERM + "){1,4}");

    /** Where a pod's containers are in their life. */
    sealed interface State {
        record Starting() implements State {}

        record Running(Instant since, int restarts) implements State {}

        /** They have ended, for good or until the back-off is over. */
        record Exited(Instant started, Instant ended, int exitCode, int restarts, boolean forGood) implements State {}
    }

    /** A state, and when the next one begins. */
    record Moment(State state, Optional<Instant> until) {}

    static Script of(Pod pod) throws ProviderException {
        Map<String, String> annotations = pod.getMetadata().getAnnotations();
        int exitCode = Integer.parseInt(
                value(annotations, "exit-code", "[01]?\\d?\\d|2[0-4]\\d|25[0-5]", "a number from 0 to 255")
                        .orElse("0"));
        String policy = requireNonNullElse(pod.getSpec().getRestartPolicy(), "Always");
        return new Script(
                duration(annotations, "start-delay").orElse(Duration.ZERO),
                duration(annotations, "run-for"),
                exitCode,
                Boolean.parseBoolean(value(annotations, "ready", "true|false", "true or false")
                        .orElse("true")),
                policy.equals("Always") || (policy.equals("OnFailure") && exitCode != 0));
    }

    Moment at(Instant now, Instant accepted) {
        Instant first = accepted.plus(startDelay);
        if (now.isBefore(first)) {
            return new Moment(new State.Starting(), Optional.of(first));
        }
        if (runFor.isEmpty()) {
            return new Moment(new State.Running(first, 0), Optional.empty());
        }
        Duration cycle = runFor.get().plus(BACK_OFF);
        int count = restarts ? Math.toIntExact(Duration.between(first, now).dividedBy(cycle)) : 0;
        Instant start = first.plus(cycle.multipliedBy(count));
        Instant end = start.plus(runFor.get());
        return now.isBefore(end)
                ? new Moment(new State.Running(start, count), Optional.of(end))
                : new Moment(
                        new State.Exited(start, end, exitCode, count, !restarts),
                        Optional.of(start.plus(cycle)).filter(_ -> restarts));
    }

    private static Optional<Duration> duration(Map<String, String> annotations, String name) throws ProviderException {
        return value(annotations, name, TERMS.pattern(), "a duration such as 500ms or 1m30s")
                .map(text -> TERM.matcher(text)
                        .results()
                        .map(term -> Duration.of(
                                Long.parseLong(term.group(1)),
                                switch (term.group(2)) {
                                    case "ms" -> ChronoUnit.MILLIS;
                                    case "s" -> ChronoUnit.SECONDS;
                                    case "m" -> ChronoUnit.MINUTES;
                                    default -> ChronoUnit.HOURS;
                                }))
                        .reduce(Duration.ZERO, Duration::plus));
    }

    /** A wrong value is a failure that may pass, as annotations can be edited. */
    private static Optional<String> value(Map<String, String> annotations, String name, String pattern, String expected)
            throws ProviderException {
        Optional<String> value =
                Optional.ofNullable(annotations.get(PREFIX + name)).map(String::strip);
        if (value.isPresent() && !value.get().matches(pattern)) {
            throw ProviderException.unavailable(
                    "the annotation " + PREFIX + name + " is \"" + value.get() + "\", which is not " + expected);
        }
        return value;
    }
}
