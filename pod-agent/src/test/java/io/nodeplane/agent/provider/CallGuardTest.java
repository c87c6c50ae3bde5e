package io.nodeplane.agent.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.task.Job;
import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class CallGuardTest {
    private final CallGuard guard = new CallGuard("cloud", ClassLoader.getSystemClassLoader(), Duration.ofSeconds(1));

    @Test
    void aCallThatHangsHoldsUpItsOwnSubjectAloneAndIsNotRepeated() throws IOException, InterruptedException {
        Semaphore release = new Semaphore(0);
        AtomicInteger calls = new AtomicInteger();
        Job.Work hang = () -> {
            calls.incrementAndGet();
            release.acquireUninterruptibly();
        };

        assertThatThrownBy(() -> guard.run("create", "a", hang))
                .hasMessageContaining("cloud has not returned from create");
        assertThatThrownBy(() -> guard.run("delete", "a", hang))
                .hasMessageContaining("cloud has not returned from create");
        assertThat(guard.call("create", "b", () -> "done")).isEqualTo("done");
        assertThat(calls).hasValue(1);
        release.release();
    }

    @Test
    void anErrorOrANullBecomesAFailureThatNamesTheCall() {
        assertThatThrownBy(() -> guard.run("ping", "ping", () -> {
                    throw new NoClassDefFoundError("a/B");
                }))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("failed in ping", "NoClassDefFoundError: a/B");
        assertThatThrownBy(() -> guard.call("list", "list", () -> null))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("it returned null");
    }

    @Test
    void theProvidersOwnExceptionKeepsItsKind() {
        ProviderException absent = ProviderException.absent("no such pod");

        assertThatThrownBy(() -> guard.run("stop", "a", () -> {
                    throw absent;
                }))
                .isSameAs(absent);
    }
}
