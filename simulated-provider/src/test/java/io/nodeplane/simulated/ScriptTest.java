package io.nodeplane.simulated;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.nodeplane.provider.ProviderException;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScriptTest {
    private static final Instant ACCEPTED = Instant.EPOCH;

    @Test
    void aPodWaitsRunsAndEndsForGood() throws ProviderException {
        Script script = script("Never", Map.of("start-delay", "2s", "run-for", "1m30s", "exit-code", "3"));

        assertThat(script.at(at(1), ACCEPTED))
                .isEqualTo(new Script.Moment(new Script.State.Starting(), Optional.of(at(2))));
        assertThat(script.at(at(2), ACCEPTED))
                .isEqualTo(new Script.Moment(new Script.State.Running(at(2), 0), Optional.of(at(92))));
        assertThat(script.at(at(500), ACCEPTED))
                .isEqualTo(new Script.Moment(new Script.State.Exited(at(2), at(92), 3, 0, true), Optional.empty()));
    }

    @ParameterizedTest
    @CsvSource({"Always, 0, true", "OnFailure, 1, true", "OnFailure, 0, false", "Never, 1, false"})
    void theRestartPolicySaysWhetherItStartsAgain(String policy, int exitCode, boolean again) throws ProviderException {
        Script script = script(policy, Map.of("run-for", "5s", "exit-code", Integer.toString(exitCode)));

        assertThat(script.at(at(31), ACCEPTED).state())
                .isEqualTo(
                        again
                                ? new Script.State.Running(at(30), 2)
                                : new Script.State.Exited(at(0), at(5), exitCode, 0, true));
    }

    @ParameterizedTest
    @CsvSource({"run-for, 5", "run-for, -1s", "start-delay, 9999999999h", "exit-code, 256", "ready, yes"})
    void aWrongValueNamesItsAnnotation(String name, String value) {
        assertThatThrownBy(() -> script("Always", Map.of(name, value)))
                .hasMessageContainingAll(Script.PREFIX + name, value);
    }

    private static Script script(String restartPolicy, Map<String, String> annotations) throws ProviderException {
        Pod pod = new Pod(null, null, new ObjectMeta(), new PodSpec(), null);
        pod.getSpec().setRestartPolicy(restartPolicy);
        annotations.forEach((name, value) -> pod.getMetadata().getAnnotations().put(Script.PREFIX + name, value));
        return Script.of(pod);
    }

    private static Instant at(int seconds) {
        return ACCEPTED.plusSeconds(seconds);
    }
}
